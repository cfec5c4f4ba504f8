"""The other projects of a monorepo that a reviewed change can break, whose tests are judged as the main one's."""
