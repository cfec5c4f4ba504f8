// The probe for jest: a results processor, which gets every result once the run is over, and reports each to spike.
"use strict";
const events = require("./spike_events.cjs");

function reportFile({ testFilePath: file, testResults: tests, testExecError: loadError, failureMessage }) {
  if (loadError && tests.length === 0) {
    events.loadError(file, loadError.message || failureMessage);
  } else if (loadError) {
    events.outsideError(file, loadError.message || failureMessage);
  }
  for (const test of tests) {
    const names = [...test.ancestorTitles, test.title];
    events.result(file, names, outcomeOf(test), test.failureMessages?.[0], { retried: test.invocations > 1 });
  }
}

// Jest has several words for a test that did not run, such as "pending" and "todo".
function outcomeOf({ status }) {
  return status === "passed" || status === "failed" ? status : "skipped";
}

module.exports = (results) => {
  for (const fileResults of results.testResults) reportFile(fileResults);
  return results;
};
