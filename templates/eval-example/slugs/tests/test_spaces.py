from slugs import slug


def test_runs_of_spaces_become_one_hyphen():
    assert slug("Ship  it") == "ship-it"
