"""Whether the tests ran with the versions of packages that the change asks for."""
