"""What the languages' real error messages are taken to mean."""

import pytest

from spike.languages import errors


@pytest.mark.parametrize(
    ("means", "message", "expected"),
    [
        (errors.lacks_the_network, "Error: connect ECONNREFUSED 127.0.0.1:5432", True),
        (errors.lacks_the_network, "ModuleNotFoundError: No module named 'yaml'", False),
        (errors.lacks_something_withheld, "socket.gaierror: [Errno -2]", True),
        (errors.lacks_something_withheld, "cart_test.go:9: exit status 127", True),
        (errors.lacks_something_withheld, "KeyError: 'API_TOKEN'", True),
        (errors.lacks_something_withheld, "KeyError: 'price'", False),
        (errors.lacks_a_file_or_program, "subprocess.CalledProcessError: Command 'make' returned 2", True),
        (errors.lacks_a_file_or_module, "ImportError: cannot import name 'total'", False),
        (errors.lacks_a_name, "TypeError: cart.total is not a function", True),
        (errors.lacks_a_name, "NameError: name 'total' is not defined", False),
        (errors.may_use_a_removed_name, "error[E0425]: cannot find function `total`", True),
        (errors.does_not_compile, "cart.ts:3:1 - error TS2304: Cannot find name", True),
        (errors.is_programming_error, "ReferenceError", True),
        (errors.is_programming_error, "ValueError", False),
        (errors.kind_of_failure, "AssertionError: 1 != 2", "assert"),
        (errors.deprecation_warning, "failed: DeprecationWarning: use sum", "DeprecationWarning: use sum"),
        (errors.missing_module, "Cannot find module './cart'", "./cart"),
        (errors.missing_packages, "Cannot find module './cart'\npython: No module named yaml", {"yaml"}),
        (errors.unset_variables, "KeyError: 'CI' and KeyError: 'price'", {"CI"}),
        (errors.from_the_first_failure, "plugins: xdist\n=== FAILURES ===\nE 1", "=== FAILURES ===\nE 1"),
    ],
)
def test_a_message_is_understood_whatever_its_language(means, message, expected):
    assert means(message) == expected


@pytest.mark.parametrize(
    ("message", "path"),
    [
        ("No module named 'tests.helpers'", "app/tests/helpers.py"),
        ("cannot import name 'user' from 'helpers' (<repo>/app/helpers.py)", "app/helpers.py"),
        ("Cannot find module '<repo>/app/helpers.js'", "app/helpers.js"),
        ('Failed to resolve import "../helpers" from "a.test.ts"', "app/tests/../helpers"),
        ("Cannot find module 'lodash'", None),
    ],
)
def test_the_file_behind_a_failed_import_is_found(message, path):
    assert errors.missing_file(message, "app", "app/tests") == path


def test_a_syntax_error_is_blamed_only_on_the_file_that_has_it():
    output = 'tests/test_cart.py:1: in <module>\nE     File "<repo>/cart.py", line 3\n'
    assert errors.is_syntax_error_in("cart.py", "SyntaxError: invalid syntax", output)
    assert not errors.is_syntax_error_in("tests/test_cart.py", "SyntaxError: invalid syntax", output)
