"""`spike replay`: checking somebody's evidence by running it again."""
