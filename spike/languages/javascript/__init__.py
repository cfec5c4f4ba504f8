"""JavaScript and TypeScript: `node --test`, jest and vitest."""

from spike.languages.language import Language

LANGUAGE = Language(
    name="javascript",
    suffixes=(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    runners=("node", "jest", "vitest"),
    run_markers=("NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST_WORKER_ID", "VITEST_POOL_ID"),
)
