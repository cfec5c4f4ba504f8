"""How an example is written as a test for node, jest or vitest.

An *example* shows a test with other inputs. Its *subject* is the code whose result it asserts.
"""

from spike.languages.javascript.watching.values import JavaScriptNotation
from spike.languages.watching.scripts.examples import ExampleWriter
from spike.model.values import Value


class JavaScriptExampleWriter(ExampleWriter):
    """Writes with `expect` if the original does, and else with `assert`."""

    notation = JavaScriptNotation()

    def new_test(self, body: str) -> str:
        return f'test("nearby", () => {{\n{body}}});\n'

    def expecting_error(self, subject: str, error: str, original: str) -> str:
        if "await " in subject:
            function = f"async () => {subject}"
            if _uses_expect(original):
                return f"await expect({function}).rejects.toThrow();"
            return f"await assert.rejects({function});"
        if _uses_expect(original):
            return f"expect(() => {subject}).toThrow();"
        return f"assert.throws(() => {subject});"

    def expecting_value(self, subject: str, value: Value, original: str) -> str:
        expected = self.notation.write(value)
        if _uses_expect(original):
            return f"expect({subject}).toEqual({expected});"
        return f"assert.deepEqual({subject}, {expected});"

    def with_comment(self, subject: str, comment: str) -> str:
        return f"{subject}; // {comment}"


def _uses_expect(assertion: str) -> bool:
    return "expect(" in assertion
