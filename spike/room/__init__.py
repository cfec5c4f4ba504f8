"""Clean rooms: fresh copies of a project outside its repository, and the runs that are made in them."""
