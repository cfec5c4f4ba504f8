// A jest results processor that reports each test to spike.
"use strict";
const events = require("./spike_events.cjs");

const OUTCOMES = { passed: "passed", failed: "failed" };

module.exports = (results) => {
  for (const { testFilePath: file, testResults: tests, testExecError, failureMessage } of results.testResults) {
    if (testExecError && !tests.length) events.loadError(file, testExecError.message || failureMessage);
    for (const test of tests) {
      const names = [...test.ancestorTitles, test.title];
      events.result(file, names, OUTCOMES[test.status] ?? "skipped", test.failureMessages?.[0], {
        retried: test.invocations > 1,
      });
    }
  }
  return results;
};
