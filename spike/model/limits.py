"""The sizes past which spike refuses or cuts, and how much it tries by default. docs/reference.md lists them."""

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

# Snapshots of the working tree
SNAPSHOT_FILE_BYTES = 100 * MIB
IGNORED_BYTES = 256 * MIB  # all the ignored files that the tests get a copy of

# A spike's log
STEPS = 20_000
KEPT_OUTPUT_BYTES = 256 * KIB  # at each end of each stream
OUTCOMES_PER_STEP = 500

# What the rules read
ANALYSED_SOURCE_BYTES = 8 * MIB
PARSED_SOURCE_BYTES = 1 * MIB  # of a larger file, spike can only tell whether an edit is harmless
ANALYSED_DATA_BYTES = 64 * KIB  # any other text file
DATA_FILES = 500

# Evidence
ARTIFACT_BYTES = 64 * MIB
ARTIFACT_FILES = 1_000
BUNDLE_BYTES = 2 * GIB
BUNDLE_FILES = 100_000
RECORD_BYTES = 256 * MIB  # any one bundle file that is read into memory
TREE_FILES = 1_000_000
TREE_BYTES = 16 * GIB
TREE_IN_WORDS = f"{TREE_FILES:,} files or {TREE_BYTES // GIB} GiB"

# What spike takes from a challenger
CHALLENGER_TESTS = 50
CHALLENGER_FILES = 100
CHALLENGER_BYTES = 1 * MIB

# Options
DEFAULT_TIME = "90m"
DEFAULT_REPEATS = 5
MOST_REPEATS = 1000
DEFAULT_NEARBY = 40
MOST_NEARBY = 10_000
DEFAULT_MUTANTS = 20  # in a review, or with --min-strength
MOST_MUTANTS = 10_000
