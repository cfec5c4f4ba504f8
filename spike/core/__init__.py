"""Records, facts and the kill table. Pure: no I/O."""
