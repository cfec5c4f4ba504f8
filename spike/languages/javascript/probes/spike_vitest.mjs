// The probe for vitest: a reporter that reports each test to spike.

// Vite loads this module afresh, so the channel that the preloaded script opened is looked up, and not imported.
const events = process[Symbol.for("spike.events")];

export default class Reporter {
  // Makes a snapshot that is missing fail, instead of being written. A command that the user gave to
  // `spike verify` is left as it was typed.
  onInit(vitest) {
    this.ignoresUnhandledErrors = vitest.config.dangerouslyIgnoreUnhandledErrors;
    if (events.orders.mode === "step" && events.orders.filters_unknown) return;
    for (const { config } of [vitest, ...(vitest.projects ?? [])]) {
      config.snapshotOptions.updateSnapshot = "none";
    }
  }

  // Called at the end of a run from vitest 3 on.
  onTestRunEnd(modules, unhandledErrors) {
    this.onFinished(
      modules.map((module) => module.task),
      unhandledErrors,
    );
  }

  // Called at the end of a run before vitest 3.
  onFinished(files = [], unhandledErrors = []) {
    for (const file of files) {
      const error = file.result?.errors?.[0];
      if (error && file.tasks.length === 0) events.loadError(file.filepath, `${error.name}: ${error.message}`);
      reportTask(file.filepath, file, []);
    }
    for (const error of this.ignoresUnhandledErrors ? [] : unhandledErrors) {
      events.outsideError(error?.VITEST_TEST_PATH, `${error?.type ?? "Unhandled Error"}: ${error?.message ?? error}`);
    }
  }
}

// Tells whether a test in this file or group has run. If none has, the group's error is theirs.
function hasRun(task) {
  return task.tasks ? task.tasks.some(hasRun) : ["pass", "fail"].includes(task.result?.state);
}

// Reports a test, or all those in a file or group. `groupError` is the message of the nearest failed group around it.
function reportTask(file, task, names, groupError) {
  const error = task.result?.errors?.[0]?.message ?? groupError;
  if (task.tasks) {
    if (task.result?.errors?.length && hasRun(task)) events.outsideError(file, error); // as of a failed afterAll
    for (const child of task.tasks) reportTask(file, child, [...names, child.name], error);
    return;
  }
  const { result, mode } = task;
  if (result?.state === "pass") {
    events.result(file, names, task.fails ? "xfailed" : "passed", "", { retried: result.retryCount > 0 });
  } else if (result?.state === "fail") {
    events.result(file, names, "failed", error);
  } else if (groupError && result && !result.pending && mode !== "todo") {
    events.result(file, names, "error", error); // a failed beforeAll leaves its tests as skipped
  } else if ((mode === "run" || mode === "queued") && result?.state !== "skip") {
    events.result(file, names, result ? "crashed" : "absent"); // it was to run, and never ended
  } else {
    events.result(file, names, "skipped");
  }
}
