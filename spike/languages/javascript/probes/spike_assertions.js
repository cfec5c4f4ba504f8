// Hears the assertions of a rewritten test file, and tells a listener what each compared and whether it held.
//
// spike turns `assert.strictEqual(f(7), 4)`, the first assertion of it.test.js, into:
//
//   _spike_("it.test.js", 0, 0)((_spike_0) => assert.strictEqual(_spike_0(0, 0, "is", (f(7))), _spike_0(0, 1, ...)))
//
// The instrument that is appended with this file declares `_spike_listener_()`. That gives nothing if nobody listens,
// or else an object with:
//
//   expectingErrors             how many assertions that expect an error are under way
//   hear(operand, side, op)     writes an operand as JSON
//   held(assertion, result)     gives the value of the whole expression
//   failed(assertion, error)    throws the error again, or lets the test go on
function _spike_(file, number, expectsError) {
  const listener = _spike_listener_();
  if (!listener) return (statement) => statement((comparison, side, operator, operand) => operand);

  // `values` has the operands as JSON, by the number of their comparison.
  const assertion = { file, number, expectsError, values: {} };

  function onOperand(comparison, side, operator, operand) {
    if (side === 0) assertion.values[comparison] = [];
    (assertion.values[comparison] ??= []).push(listener.hear(operand, side, operator));
    return operand;
  }

  function onSuccess(result) {
    listener.expectingErrors -= expectsError;
    return listener.held(assertion, result);
  }

  function onFailure(error) {
    listener.expectingErrors -= expectsError;
    if (listener.expectingErrors) throw error; // an assertion around this one is waiting for it
    return listener.failed(assertion, error);
  }

  return (statement) => {
    listener.expectingErrors += expectsError;
    let result;
    try {
      result = statement(onOperand);
    } catch (error) {
      return onFailure(error);
    }
    return typeof result?.then === "function" ? result.then(onSuccess, onFailure) : onSuccess(result);
  };
}
