"""The kill table and its static readers. Pure: no I/O."""
