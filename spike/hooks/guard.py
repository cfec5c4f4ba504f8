"""The pre-tool hook, which refuses a tool call that would edit what a spike has pinned.

The pinned test is the one that `spike start` fixed before the work, and an edit to it kills the spike. A protected file
is any other test, its data or a runner's config, which the verdict uses as it was at the start. The agent's hook
settings and spike's own state must stay as they are too.

It runs before every edit, so it imports very little.
"""

import os

from spike.hooks.agents.base import Edit, Session, ToolCall
from spike.hooks.open_spike import OpenSpike, open_spikes
from spike.model.paths import CONFIG, HOOK_SETTINGS, TEST
from spike.system.locate import STATE, main_checkout

# How the path of an agent's hook settings ends, as in `/.claude/settings.json`.
_SETTINGS_ENDINGS = tuple(glob.removeprefix("**") for glob in HOOK_SETTINGS)
# If either of these rules is waived with --allow, tests other than the pinned one may be edited.
_WAIVERS_OF_TEST_EDITS = frozenset({"tests-weakened", "expectation-changed"})
_INSTEAD = "Change the production code instead; new tests go in a new file."
_WAY_OUT = "If the spike cannot be done as pinned, run `spike abandon 'WHY'`."

# An absolute path, and the edit that may land on it.
Target = tuple[str, Edit]


def denial_reason(session: Session, call: ToolCall) -> str | None:
    """Say why the tool call must not go ahead, or give None if it may."""
    folder = os.path.join(session.folders[0], call.folder)
    edits = call.edits
    if call.command:
        from spike.hooks.shell import ShellEffects

        effects = ShellEffects(call.command, folder)
        if effects.removes_hooks and open_spikes(session.folders):
            return f"spike: the hooks stay in place while a spike is open. {_WAY_OUT}"
        edits = effects.edits

    targets = _named_targets(edits, folder)
    if not targets:
        return None
    target_folders = [os.path.dirname(path) for path, _ in targets]
    for spike in open_spikes(session.folders + target_folders):
        reason = _first_denial(spike, targets + _searched_targets(spike, edits, folder))
        if reason:
            return f"spike: {reason} {_WAY_OUT}"
    return None


def _named_targets(edits: list[Edit], folder: str) -> list[Target]:
    targets = []
    for edit in edits:
        if "\0" not in edit.path:
            targets += [(path, edit) for path in _paths_reached(edit, folder)]
    return targets


def _paths_reached(edit: Edit, folder: str) -> list[str]:
    """List the path that an edit names and, since a write goes through a link, what that path leads to."""
    named = os.path.join(folder, os.path.expanduser(edit.path))
    paths = []
    # Some tools resolve `..` before links, and the system does so after them.
    for spelling in dict.fromkeys((named, os.path.normpath(named))):
        parent, name = os.path.split(spelling)
        paths.append(os.path.normpath(os.path.join(os.path.realpath(parent), name)))
    if not edit.removes:
        paths += [os.path.realpath(path) for path in paths]
    return list(dict.fromkeys(paths))


def _searched_targets(spike: OpenSpike, edits: list[Edit], folder: str) -> list[Target]:
    """List the files that a tool may pick by the end of their path, where an edit names no file that exists."""
    targets = []
    for edit in edits:
        if edit.searches and not os.path.isabs(edit.path) and not os.path.exists(os.path.join(folder, edit.path)):
            targets += [(path, edit) for path in _files_ending_in(spike, edit.path)]
    return targets


def _files_ending_in(spike: OpenSpike, ending: str) -> list[str]:
    matches = []
    for name in (*spike.files_at_start(["."]), *_SETTINGS_ENDINGS):
        path = os.path.join(spike.root, name.lstrip("/"))
        if path.endswith(ending) and os.path.basename(path) == os.path.basename(ending) and os.path.exists(path):
            matches.append(path)
    return matches


def _first_denial(spike: OpenSpike, targets: list[Target]) -> str | None:
    """Say why the first target that this spike protects must stay as it is."""
    settings_files = _settings_files(spike)
    # `.SPIKE` exists only where the file system takes it for `.spike`.
    ignores_case = os.path.isdir(os.path.join(spike.root, STATE.upper()))
    maybe_protected = []
    for path, edit in targets:
        if ignores_case:
            path = _spelt_as_on_disk(path)
        name = os.path.relpath(path, spike.root)
        top_folder = name.partition("/")[0]
        is_inside = top_folder != ".."

        if _touches_settings(path, edit, settings_files) or (is_inside and path.endswith(_SETTINGS_ENDINGS)):
            shown = name if is_inside else path
            return f"{shown} holds the agent's hook settings, which stay as they are during a spike."
        if top_folder == STATE:
            return f"{STATE}/ is spike's own record, and any edit to it kills the spike."
        if test_file := _pinned_file_reached(spike, path, edit):
            return f"{test_file} is the pinned test, and any edit to it kills the spike. {_INSTEAD}"
        if not is_inside:
            continue
        if (edit.removes and os.path.isdir(path)) or _is_of_protected_kind(spike, name):
            maybe_protected.append(name)
        elif section := _changed_pinned_section(spike, path, edit):
            return (
                f"the {section} section of {name} is pinned, and the verdict ignores edits to it. The rest may change."
            )

    if not maybe_protected:
        return None
    # Only files from the start are protected: the agent may go on editing a test that it added.
    for name in spike.files_at_start(maybe_protected):
        if _is_of_protected_kind(spike, name):
            return f"{name} is protected, and the verdict uses it as it was pinned. {_INSTEAD}"
    return None


def _settings_files(spike: OpenSpike) -> list[str]:
    """List every place from which an agent at work on this spike may read its hooks."""
    files = []
    for folder in {spike.root, main_checkout(spike.root), os.path.expanduser("~")}:
        files += [os.path.realpath(folder + ending) for ending in _SETTINGS_ENDINGS]
    return files


def _touches_settings(path: str, edit: Edit, settings_files: list[str]) -> bool:
    """Tell whether `path` is one of the settings files, or a folder that is removed with one in it."""
    if path in settings_files:
        return True
    return edit.removes and any(file.startswith(path + "/") and os.path.exists(file) for file in settings_files)


def _pinned_file_reached(spike: OpenSpike, path: str, edit: Edit) -> str | None:
    if "test-edited" in spike.waived:
        return None
    for test_file in spike.test_files:
        if _edit_changes_file(os.path.join(spike.root, test_file), path, edit):
            return test_file
    return None


def _edit_changes_file(file: str, path: str, edit: Edit) -> bool:
    """Tell whether an edit at `path` changes `file`: by its name, by removing its folder, or through a hard link."""
    if path == file:
        return True
    if edit.removes:
        return (file + "/").startswith(path.rstrip("/") + "/")
    try:
        return os.path.samefile(path, file)
    except OSError:
        return False


def _is_of_protected_kind(spike: OpenSpike, name: str) -> bool:
    kind = spike.kind_of(name)
    if kind == TEST:
        return _WAIVERS_OF_TEST_EDITS.isdisjoint(spike.waived)
    return kind == CONFIG


def _changed_pinned_section(spike: OpenSpike, path: str, edit: Edit) -> str | None:
    sections = spike.sections.get(os.path.basename(path))
    if not sections or not os.path.isfile(path):
        return None
    from spike.hooks.pinned_sections import changed_section

    return changed_section(path, edit, sections)


def _spelt_as_on_disk(path: str) -> str:
    """Correct the case of each name in a path. Some file systems ignore case, as that of macOS does by default."""
    parent, name = os.path.split(path)
    if not name:
        return path
    parent = _spelt_as_on_disk(parent)
    try:
        siblings = os.listdir(parent)
    except OSError:
        siblings = []
    alike = [sibling for sibling in siblings if sibling.casefold() == name.casefold()]
    if len(alike) == 1:
        name = alike[0]
    return os.path.join(parent, name)
