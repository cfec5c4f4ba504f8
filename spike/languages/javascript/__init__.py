"""JavaScript and TypeScript: `node --test`, jest and vitest."""

from spike.languages.language import Language

LANGUAGE = Language(
    name="javascript",
    suffixes=(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    runners={"node": "node", "jest": "jest", "vitest": "vitest"},
)
