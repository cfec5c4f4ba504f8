// A vitest reporter that reports each test to spike. Vite loads it afresh, so the preloaded channel is looked up.
const events = process[Symbol.for("spike.events")];

function report(file, task, names, groupError) {
  const error = task.result?.errors?.[0]?.message ?? groupError;
  if (task.tasks) {
    for (const child of task.tasks) report(file, child, [...names, child.name], error);
  } else if (task.result?.state === "pass") {
    events.result(file, names, task.fails ? "xfailed" : "passed", "", { retried: task.result.retryCount > 0 });
  } else if (task.result?.state === "fail") {
    events.result(file, names, "failed", error);
  } else if (groupError && task.mode !== "todo" && !task.result?.pending && task.result) {
    events.result(file, names, "error", error); // a failed beforeAll leaves its tests as skipped
  } else if (["run", "queued"].includes(task.mode) && task.result?.state !== "skip") {
    events.result(file, names, task.result ? "crashed" : "absent");
  } else {
    events.result(file, names, "skipped");
  }
}

export default class Reporter {
  // A snapshot that is missing must fail, not be written. Only a step's own command is left as it was typed.
  onInit(vitest) {
    if (events.orders.mode === "step" && events.orders.filters_unknown) return;
    for (const { config } of [vitest, ...(vitest.projects ?? [])]) config.snapshotOptions.updateSnapshot = "none";
  }

  // Before vitest 3.
  onFinished(files = []) {
    for (const file of files) {
      const error = file.result?.errors?.[0];
      if (error && !file.tasks.length) events.loadError(file.filepath, `${error.name}: ${error.message}`);
      report(file.filepath, file, []);
    }
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
}
