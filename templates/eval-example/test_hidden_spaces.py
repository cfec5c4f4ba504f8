from slugs import slug


def test_a_longer_run():
    assert slug("Ship     it") == "ship-it"
