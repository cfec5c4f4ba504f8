"""How JavaScript and TypeScript projects name and arrange their files."""

import json
import re
from collections.abc import Callable

from spike.languages.conventions import Conventions, path_beside
from spike.languages.javascript import LANGUAGE

# What follows `from`, `import`, `import(` or `require(`. The group ends where a template's `${` begins.
_SPECIFIER = r"""\b(?:from|import|require|new URL|new Worker)\s*\(?\s*["'`]([^"'`$\n]+)"""
# In pnpm-workspace.yaml, all from `packages:` to the next key.
_PNPM_PACKAGES = r"(?ms)^packages:(.*?)(?=^\w|\Z)"
_SIGN_OF_TESTS = r"""["'](?:node:test|(?:node:)?assert|vitest|@jest/|@testing-library/|chai)|\b(?:jest\.|expect\()"""


class JavaScriptConventions(Conventions):
    """The conventions of npm and its kin, and of the test runners for Node.js."""

    manifests = ("package.json",)
    project_markers = ("package.json",)
    manifests_with_dependencies = ("package.json",)
    dependency_sections = (
        "dependencies",
        "devDependencies",
        "peerDependencies",
        "optionalDependencies",
        "overrides",
        "resolutions",
        "pnpm",
    )
    dependency_files = (r"(?:^|/)pnpm-workspace\.yaml$", r"(?:^|/)npm-shrinkwrap\.json$")
    lock_files = ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb")
    shared_config = (
        *("jest[.-]*", "vitest.*", "vite.config.*", "setupTests.*"),
        *("tsconfig*.json", "jsconfig*.json", "babel.config.*", ".babelrc*", ".swcrc", ".npmrc", ".nvmrc"),
    )

    no_code_files = (
        r"\.d\.[cm]?ts$",
        r"(?:^|/)(?:eslint|prettier)\.config\.\w+$",
        r"(?:^|/)biome\.jsonc?$",
    )
    code_dotfiles = ("babel", "swc")
    extension_suffixes = (".node",)
    interpreters = ("node",)
    comment_prefixes = (("//", LANGUAGE.suffixes),)

    folder_stems = ("index",)

    type_test_files = (r"\.(?:test|spec)-d\.[cm]?[jt]sx?$",)
    test_declaration = r"(?:test|it|describe)(?:\.\w+)*[(`]"  # also `it.each` with a template
    test_libraries = ("assert", "strict", "test", "vitest", "globals")
    own_test_file_names = r"(?:^|[._-])(?:test|spec)s?[._-]"  # as in `parser-tests.js`
    test_data_folders = ("__fixtures__", "node_modules")
    location_keys = ("roots", "rootDir", "modulePaths")

    package_folders = ("node_modules",)
    output_globs = (".next", ".turbo")
    environment_folders = ("node_modules",)
    run_caches = (".cache", ".vite", ".vite-temp")

    reaching_outside = r"homedir|\.HOME\b|\bfetch\("

    def workspace_members(self, read: Callable[[str], str]) -> list[str] | None:
        if packages := re.search(_PNPM_PACKAGES, re.sub(r"#.*", "", read("pnpm-workspace.yaml"))):
            return [word for word in re.findall(r"""[^\s,\[\]"']+""", packages[1]) if word != "-"]
        workspaces = json.loads(read("package.json") or "{}").get("workspaces")
        if isinstance(workspaces, dict):  # as Yarn has it
            workspaces = workspaces.get("packages")
        return None if workspaces is None else list(workspaces)

    def holds_tests(self, source: str) -> bool:
        return bool(re.search(rf"(?m)^\s*{self.test_declaration}|{_SIGN_OF_TESTS}", source))

    def references(self, path: str, source: str) -> set[str]:
        found = set()
        for specifier in re.findall(_SPECIFIER, source):
            module = specifier.rpartition(".")[0] if specifier.endswith(LANGUAGE.suffixes) else specifier
            module = module.removesuffix("/index")
            if module.startswith("."):
                target = path_beside(path, module)
            elif "/" in module:
                # It begins with a folder on the search path, or with an alias such as `@` or `#lib`.
                target = module if module[0].isalnum() else module.partition("/")[2]
            else:
                continue  # an installed package
            found.add(target.rstrip("/"))
            if module.endswith("/"):  # the file's name is worked out at run time
                found.add(target.rstrip("/") + "/*")
        return found


CONVENTIONS = JavaScriptConventions()
