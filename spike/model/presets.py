"""The presets: a tested way to run each maker's coding agent unattended, as the agent that works or as a challenger.

A challenger is an agent that writes tests against somebody else's change. Each preset reads its prompt from stdin, and
prints JSON from which spike reads its turns, tokens and cost.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import field, replace

from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.text import suggestion

_MODEL = r"\w[\w.:/@\[\]-]*"  # as in `opus[1m]` or `gpt-oss:20b`


@frozen
class Preset:
    """How to start one agent. Its command is `words`, then the words for its role, then those for the model."""

    name: str
    words: Sequence[str]
    as_worker: Sequence[str]
    as_challenger: Sequence[str]
    hosts: Sequence[str]  # those that it reaches from a sandbox
    key: str  # the variable that holds its API key
    other_keys: Sequence[str]  # variables with which it can sign in instead
    settings: Sequence[str]  # further variables of the user's that it reads
    home_variable: str  # names the folder of its settings and history
    default_home: str
    transcripts: Sequence[str]  # globs in that folder: where it keeps its earlier conversations
    login: str  # the file in that folder that keeps the user signed in
    database_variable: str | None = None  # names another folder for its databases, which hold conversations too
    variables: Mapping[str, str] = field(default_factory=dict)  # those that spike sets for it
    # The words that turn a sandbox of its own on, and off for where it cannot work within spike's.
    with_own_sandbox: Sequence[str] = ()
    without_own_sandbox: Sequence[str] = ()
    # In each of these, `{}` stands for a path or a URL, and `{quoted}` for the same as a TOML string.
    to_add_folder: Sequence[str] = ()  # lets it work in a further folder
    to_trust_project: Sequence[str] = ()  # has it load a project's hooks
    for_variables: Mapping[str, Sequence[str]] = field(default_factory=dict)  # passes one that it does not read itself
    # Settings that it takes only from its home folder, by file. Given its key, it gets a scratch home with these.
    home_files: Mapping[str, str] = field(default_factory=dict)
    model: str | None = None

    @property
    def keys(self) -> tuple[str, ...]:
        """Every variable with which it can sign in."""
        return self.key, *self.other_keys

    def command(self, is_challenger: bool, has_own_sandbox: bool) -> list[str]:
        """Put its command together. It can have its own sandbox only where spike's leaves room for that."""
        role = self.as_challenger if is_challenger else self.as_worker
        sandbox = self.with_own_sandbox if has_own_sandbox else self.without_own_sandbox
        model = ["--model", self.model] if self.model else []
        return [*self.words, *role, *sandbox, *model]

    def environment(self, ambient: Mapping[str, str]) -> dict[str, str]:
        """Collect its own variables: those that spike sets, and its key and settings from the user's."""
        names = (*self.keys, *self.settings, self.home_variable)
        return {**self.variables, **{name: ambient[name] for name in names if ambient.get(name)}}


_CLAUDE = Preset(
    name="claude",
    words=(
        *("claude", "-p", "--output-format", "stream-json", "--verbose"),
        *("--permission-mode", "acceptEdits", "--allowedTools", "Bash", "--max-turns", "60", "--max-budget-usd", "5"),
    ),
    as_worker=(),
    as_challenger=("--no-session-persistence", "--setting-sources", "user", "--strict-mcp-config", "--safe-mode"),
    to_add_folder=("--add-dir", "{}"),
    hosts=("api.anthropic.com",),
    key="ANTHROPIC_API_KEY",
    other_keys=("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    settings=("ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "CLAUDE_CODE_MAX_RETRIES"),
    home_variable="CLAUDE_CONFIG_DIR",
    default_home="~/.claude",
    transcripts=("projects", "history.jsonl", "file-history", "plans"),
    login=".credentials.json",
    variables={
        "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "0",  # or it overrides the stop hook after eight blocks
        "CLAUDE_CODE_MAX_RETRIES": "6",  # or it tries a wrong key for three minutes
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    },
)
_CODEX = Preset(
    name="codex",
    words=(
        *("codex", "exec", "--json"),
        *("-c", "allow_login_shell=false"),  # a login shell would lose spike's PATH
        *("-c", "features.unbounded_connection_retries=false"),  # or it waits for ever for a server that is down
        *("-c", "features.rollout_budget={enabled=true,limit_tokens=500000,reminder_at_remaining_tokens=[50000]}"),
    ),
    as_worker=("--dangerously-bypass-hook-trust",),
    as_challenger=("--ephemeral", "--skip-git-repo-check"),
    with_own_sandbox=("--sandbox", "workspace-write"),
    without_own_sandbox=("--sandbox", "danger-full-access"),
    to_add_folder=("--add-dir", "{}"),
    to_trust_project=("-c", 'projects={{quoted}={trust_level="trusted"}}'),
    for_variables={"OPENAI_BASE_URL": ("-c", "openai_base_url={quoted}")},
    hosts=("api.openai.com",),
    key="CODEX_API_KEY",
    other_keys=(),
    settings=(),
    home_variable="CODEX_HOME",
    default_home="~/.codex",
    transcripts=("sessions", "archived_sessions", "history.jsonl", "memories", "*.sqlite*"),
    login="auth.json",
    database_variable="CODEX_SQLITE_HOME",
)
_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "maxAttempts": 4},
    "model": {"maxSessionTurns": 60},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},  # or it refuses to start with a base URL
}
_GEMINI = Preset(
    name="gemini",
    words=("gemini", "--output-format", "json", "--approval-mode", "yolo"),
    as_worker=(),
    as_challenger=(),
    to_add_folder=("--include-directories", "{}"),
    home_files={".gemini/settings.json": json.dumps(_GEMINI_SETTINGS)},
    hosts=("generativelanguage.googleapis.com",),
    key="GEMINI_API_KEY",
    other_keys=(),
    settings=("GOOGLE_GEMINI_BASE_URL", "GEMINI_MODEL"),
    home_variable="GEMINI_CLI_HOME",
    default_home="~",
    transcripts=(".gemini/tmp", ".gemini/history"),
    login=".gemini/oauth_creds.json",
    variables={"GEMINI_CLI_TRUST_WORKSPACE": "true"},
)
PRESETS = {preset.name: preset for preset in (_CLAUDE, _CODEX, _GEMINI)}


def preset_named(text: str) -> Preset:
    """Read `NAME` or `NAME:MODEL`. Raises Usage if it names no preset."""
    name, has_model, model = text.strip().partition(":")
    preset = PRESETS.get(name.lower())
    if preset is None:
        raise Usage(f"There is no preset {name!r}; {suggestion(name.lower(), PRESETS)}")
    if has_model and not re.fullmatch(_MODEL, model):
        raise Usage(f"{text!r} names no model; write it as {preset.name} or {preset.name}:MODEL.")
    return replace(preset, model=model or None)


def preset_of_challenger(challenger: str | None) -> Preset | None:
    """Read the value of --challenger. Returns None if there is none, or if it is a shell command."""
    name = (challenger or "").strip().partition(":")[0]
    return preset_named(challenger) if challenger and name.lower() in PRESETS else None


def keys_of_challenger(challenger: str | None) -> tuple[str, ...]:
    """Name the variables with which a challenger signs in, as far as spike knows them."""
    preset = preset_of_challenger(challenger)
    return preset.keys if preset else ()
