"""What every tracker adapter must do: against a real Gitea, and stand-ins for the others."""

import json
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from support import FIXED, HYPOTHESIS, wait_until
from tracker_gitea import GiteaSite, running_gitea
from tracker_server import Server
from tracker_standins import ME, STAND_INS, STRANGER

from spike.judge.verdict import Row
from spike.model.errors import BadData, CannotRun
from spike.publish.trackers.address import parse_issue
from spike.publish.trackers.api import RetryPolicy
from spike.publish.trackers.kinds import KINDS
from spike.publish.trackers.message import Marker, Message
from spike.publish.trackers.posting import post

QUICK = RetryPolicy(seconds=30, attempts=3, first_pause=0.01, longest_pause=5)
NEW_COMMENT = "POST .*/(comments?|notes)$"
SPIKE_ID, PIN = "20300101-090000-ab12", "a1" * 32
MARKUP = (
    "LEAK @stranger [~stranger] #1 <img src=LEAK> **LEAK** [LEAK](http://localhost/) !LEAK.png! ` LEAK `` }} LEAK\n"
    "/close\n\r/CLOSE\n```\nLEAK\n````\n/close\n~~~\n{noformat}\nLEAK {NOFORMAT} LEAK {code}\n--> LEAK \x1b[31m\0\udcff"
    f"\n\ue0000\ue000\n# LEAK\n<!-- spike other pin {PIN} -->"
)


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as running:
        yield running


@pytest.fixture(params=[*STAND_INS, pytest.param("gitea", marks=pytest.mark.slow)])
def site(request):
    made = GiteaSite(request.getfixturevalue("gitea")) if request.param == "gitea" else STAND_INS[request.param]()
    yield made
    made.server.close()


@pytest.fixture
def gitea_site(gitea):
    made = GiteaSite(gitea)
    yield made
    made.server.close()


def tag(site, verdict="ship", text="fine", rules=1, spike=SPIKE_ID, pin=PIN, token=None, url=None, retries=QUICK):
    """Posts the real template, with `text` wherever users' text goes."""
    view = SimpleNamespace(
        task=SimpleNamespace(hypothesis=text, selectors=[text], shown=text, review=None),
        pin=SimpleNamespace(clock=SimpleNamespace(seconds=5400)),
        verdict=SimpleNamespace(verdict=verdict, pin=pin, strength=None),
        why="It ships.",
        all_steps=[],
        fired=[Row("test-failing", "kill", text)] * rules,
        elapsed=60,
        size="1 file",
    )
    values = {"view": view, "digest": "d" * 64, "deadline": "2030-01-01", "output": text, "replay": text}
    message, variables = Message("verdict", Marker(spike, pin), values), site.variables(token or site.token)
    return post(KINDS[site.name], parse_issue(url or site.url), message, verdict, variables, retries)


def ours(site):
    return [text for author, text in site.comments() if author == ME]


@pytest.mark.slow
def test_start_witnesses_the_pin_and_tag_completes_the_same_comment(site, project):
    project.env |= site.variables()
    started = project.start("--issue", site.url.replace("://", "://someone:hunter2@") + "?private_token=hunter2#x")
    (announced,) = ours(site)
    deadline = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(started["deadline"]))
    assert all(fact in announced for fact in (HYPOTHESIS, started["pin"], deadline))
    assert site.labels() == []

    project.edit(FIXED)
    project.ships()
    done = project.spike("tag", "--json", code=0)

    tagged, (comment,) = json.loads(done.stdout), ours(site)
    assert (tagged["tracker"], tagged["issue"], tagged["action"]) == (site.name, site.url, "updated")
    digest = project.run("sha256sum", f"evidence/{started['id']}/SHA256SUMS").stdout.split()[0]
    replay = f"spike replay evidence/{started['id']} --pin {started['pin'][:16]}"
    assert all(fact in comment for fact in ("SHIP", HYPOTHESIS, started["pin"], digest, "of 1h30m", "+1", replay))
    assert site.labels() == ["spike:ship"]
    assert project.git("tag") == ""
    kept = b"".join(path.read_bytes() for path in project.folder.rglob("*") if path.is_file())
    for secret in (site.token, "hunter2"):
        assert secret.encode() not in kept and secret not in done.stdout + done.stderr + comment


def test_the_label_replaces_the_other_verdict_and_no_other_label(site):
    site.add_label("bug")
    tag(site, "kill")
    assert site.labels() == ["bug", "spike:kill"]
    tag(site, "ship", spike="second")
    assert site.labels() == ["bug", "spike:ship"]
    tag(site, "kill", spike="third")
    assert site.labels() == ["bug", "spike:kill"]
    assert len(ours(site)) == 3


def test_tagging_again_updates_the_comment_among_many_pages(site):
    for number in range(105):
        site.add_comment(STRANGER, f"before {number}")
    first = tag(site, text="first words")
    for number in range(105):
        site.add_comment(STRANGER, f"after {number}")
    second = tag(site, text="second words")
    assert (first.action, second.action, second.comment) == ("created", "updated", first.comment)
    (comment,) = ours(site)
    assert "second words" in comment and "first words" not in comment


def test_two_that_post_at_once_leave_one_comment(site):
    handle = site.server.handle

    def overtaken(request):
        if request.method == "POST":
            site.server.handle = handle
            tag(site, text="first words")
        return handle(request)

    site.server.handle = overtaken
    assert tag(site, text="second words").action == "updated"
    (comment,) = ours(site)
    assert "second words" in comment and len(site.server.sent(NEW_COMMENT)) == 2


def test_someone_elses_comment_with_our_marker_is_not_ours(site):
    for pin in (PIN, "b2" * 32):
        site.add_comment(STRANGER, str(Marker(SPIKE_ID, pin)))
    theirs = site.comments()
    assert [Marker.ending(text).spike for _, text in theirs] == [SPIKE_ID] * 2
    assert [tag(site).action, tag(site).action] == ["created", "updated"]
    assert site.comments()[:2] == theirs and len(ours(site)) == 1


def test_another_pin_for_the_same_spike_does_not_overwrite_the_witness(site):
    tag(site, "kill")
    before = site.comments()
    with pytest.raises(BadData, match=f"records pin {PIN[:16]}"):
        tag(site, "ship", pin="b2" * 32)
    assert (site.comments(), site.labels()) == (before, ["spike:kill"])


def test_users_text_stays_text_when_posted_and_when_edited(site):
    for _ in range(2):
        tag(site, text=MARKUP)
        live, (comment,) = site.live_text(), ours(site)
        assert "SHIP" in live and "To check it yourself" in live
        assert "LEAK" not in live and "stranger" not in live
        assert "LEAK @stranger" in comment and "\x1b" not in comment
        assert not site.closed


@pytest.mark.parametrize("letter", ["x", "`", "[", "\N{ROCKET}"])
def test_long_text_is_cut_to_the_limit_and_the_facts_are_kept(site, letter):
    tag(site, text=letter * 5000, rules=20)
    (comment,) = ours(site)
    assert len(comment) <= site.limit
    assert "d" * 64 in comment and comment.count(PIN) == 2 and letter * 20 in comment


@pytest.mark.parametrize("reply", [None, (502, b"<html>Bad gateway</html>")], ids=["hung up", "502"])
@pytest.mark.parametrize("done", [True, False], ids=["posted", "not posted"])
def test_a_lost_reply_leaves_one_comment(site, reply, done):
    site.server.fail(NEW_COMMENT, reply, done=done)
    tag(site)
    assert (len(ours(site)), site.labels()) == (1, ["spike:ship"])


@pytest.mark.slow
def test_a_comment_that_timed_out_is_not_sent_again_while_it_may_land(site):
    seconds = 3 if site.name == "gitea" else 0.8
    site.server.fail(NEW_COMMENT, done=True, delay=seconds * 2)
    with pytest.raises(CannotRun, match="did not answer"):
        tag(site, retries=RetryPolicy(seconds=seconds, attempts=2, first_pause=0.01))
    wait_until(site.comments)
    assert tag(site).action == "updated"
    assert len(site.server.sent(NEW_COMMENT)) == 1


def test_retry_after_is_obeyed(site):
    site.server.fail(NEW_COMMENT, (429, {}, {"Retry-After": "1"}))
    tag(site)
    first, second = site.server.sent(NEW_COMMENT)
    assert second.at - first.at >= 1 and len(ours(site)) == 1


@pytest.mark.parametrize("form", ["seconds", "date", "reset"])
def test_a_long_wait_is_reported_not_slept(site, form):
    status, headers = {
        "seconds": (429, {"Retry-After": "7200"}),
        "date": (503, {"Retry-After": formatdate(time.time() + 7230, usegmt=True)}),
        "reset": (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 7230}),
    }[form]
    site.server.fail("", (status, {}, headers))
    with pytest.raises(CannotRun, match="run `spike tag` in 2h"):
        tag(site)
    assert len(site.server.requests) == 1


def test_retries_are_bounded_and_a_failed_run_can_be_repeated(site):
    site.server.fail("POST .*/labels|PUT ", (500, {}), times=QUICK.attempts)
    with pytest.raises(CannotRun, match="is failing"):
        tag(site)
    assert len(site.server.sent("POST .*/labels|PUT ")) == QUICK.attempts
    tag(site)
    assert (len(ours(site)), site.labels()) == (1, ["spike:ship"])


def test_401_403_and_404_each_say_what_to_fix(site):
    with pytest.raises(CannotRun, match=f"{site.variable} .401.*set a new one"):
        tag(site, token="wrong-token")
    with pytest.raises(CannotRun, match=f"{site.variable} .403.*give it .*issue"):
        tag(site, token=site.read_only_token)
    with pytest.raises(CannotRun, match=r"404.*check the URL"):
        tag(site, url=site.missing_url)
    assert (site.comments(), site.labels()) == ([], [])


def test_a_token_is_not_printed_even_if_malformed_or_quoted_back(site):
    site.server.fail("", (401, {"message": f"bad token {site.token}"}))
    for token in (site.token, f"{site.token}\nmore"):
        with pytest.raises(CannotRun, match=site.variable) as raised:
            tag(site, token=token)
        assert site.token not in str(raised.value)


def test_a_token_follows_no_redirect_link_or_proxy(site, monkeypatch):
    elsewhere = Server(lambda request: (200, []))
    try:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, elsewhere.origin)
        monkeypatch.setenv("no_proxy", "")
        site.server.fail("", (307, None, {"Location": f"{elsewhere.origin}/moved"}))
        with pytest.raises(CannotRun, match=f"redirects to {elsewhere.origin}/moved"):
            tag(site)
        site.server.fail("GET .*/(comments|notes)$", (200, [], {"Link": f'<{elsewhere.origin}/2>; rel="next"'}))
        assert tag(site).action == "created"
        assert elsewhere.requests == []
    finally:
        elsewhere.close()


def test_a_login_page_is_not_taken_for_success(site):
    site.server.fail("", (200, b"<html>Sign in</html>"), times=99)
    with pytest.raises(CannotRun, match="not as this tracker's API does"):
        tag(site)


def test_a_github_app_finds_its_own_comment():
    site = STAND_INS["github"]()
    site.is_app = True
    try:
        assert [tag(site).action, tag(site).action] == ["created", "updated"]
    finally:
        site.server.close()


def test_a_label_that_gitlab_silently_ignores_is_a_failure():
    site = STAND_INS["gitlab"]()
    site.is_guest = True
    try:
        with pytest.raises(CannotRun, match="did not set the label spike:ship"):
            tag(site)
    finally:
        site.server.close()


@pytest.mark.slow
def test_gitea_gets_no_second_label_of_the_same_name(gitea_site):
    gitea_site.server.fail(r"POST .*/shop-\w+/labels", done=True)
    for number, verdict in enumerate(("ship", "kill", "ship")):
        tag(gitea_site, verdict, spike=f"spike{number}")
    assert sorted(gitea_site.defined_labels()) == ["spike:kill", "spike:ship"]


@pytest.mark.slow
def test_gitea_uses_the_label_of_an_organisation(gitea):
    gitea.call("POST", "/orgs", {"username": "team"})
    gitea.call("POST", "/orgs/team/labels", {"name": "spike:ship", "color": "#888888"})
    site = GiteaSite(gitea, "team")
    try:
        tag(site)
        assert (site.labels(), site.defined_labels()) == (["spike:ship"], [])
    finally:
        site.server.close()


@pytest.mark.slow
def test_gitea_notifies_nobody_whom_users_text_mentions(gitea, gitea_site):
    def notified():
        notifications = gitea.call("GET", f"{gitea_site.repository}/notifications", user=STRANGER).json()
        return [notification["subject"]["title"] for notification in notifications]

    tag(gitea_site, text=MARKUP)
    # Notifications are queued, so a real mention that comes later shows when ours would have arrived.
    gitea.call("POST", f"{gitea_site.repository}/issues", {"title": "Control", "body": f"@{STRANGER}"})
    assert wait_until(notified) == ["Control"]
