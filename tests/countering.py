"""A change to the example that breaks one price and leaves another unfixed, and counter-tests for it."""

import json

from support import FIXED, HYPOTHESIS, IMPORT, PINNED, TEST_FILE

# It rounds to whole euros if the price is negative, and does not take spaces for blank.
WRONG = """def cents(text):
    price = float(text or 0)
    return round(price * 100) if price >= 0 else round(price) * 100
"""
RIGHT = FIXED.replace("text or 0", "text.strip() or 0") + "# THE-REFERENCE\n"
BROKE = 'def test_refund():\n    """A refund keeps its cents."""\n    assert cents("-1.50") == -150\n'
UNFIXED = 'def test_spaces():\n    """Spaces are blank too."""\n    assert cents(" ") == 0\n'
HOLDS = 'def test_whole():\n    assert cents("2") == 200\n'
MISTAKEN = 'def test_mistaken():\n    assert cents("1") == 1\n'


def file_of(*tests, header=IMPORT):
    return header + "\n\n".join(tests)


def propose(project, source=WRONG):
    """Commit the example without its red test, and then the change with it. Returns the path of the reference."""
    (project.root / TEST_FILE).unlink()
    project.commit()
    reference = project.write("../reference.patch", project.diff_of({"prices.py": RIGHT}))
    project.write("prices.py", source)
    project.write(TEST_FILE, PINNED)
    project.commit()
    return reference


def review(project, *options, code=0):
    quick = ("--repeat", "1", "--mutants", "0", "--no-suite", "--out", "../bundle")
    project.bundle = project.folder / "bundle"
    return project.json("review", "HEAD~1..HEAD", "-H", HYPOTHESIS, *quick, *options, code=code)


def given(project, content, name="test_counter.py"):
    """Write a file of counter-tests, and return the options that give it."""
    project.write(f"../counter/{name}", content)
    return "--counter-tests", project.folder / "counter"


def writing(content, name="test_counter.py"):
    """Make the last step of a challenger, which writes this file."""
    return f"cat >\"$SPIKE_COUNTER_TESTS/{name}\" <<'END'\n{content}END\n"


def failing(verdict):
    return {test["test"].rpartition("::")[2]: test["meaning"] for test in verdict["counter_tests"]["failing"]}


def counts(verdict):
    return verdict["counter_tests"]["passed"], verdict["counter_tests"]["dropped"]


def record(bundle):
    return json.loads((bundle / "counter-tests.json").read_text())


def everything_in(bundle):
    return b"".join(path.read_bytes() for path in sorted(bundle.rglob("*")) if path.is_file()).decode(errors="replace")
