"""One module for each command: the only code that joins the seven folders."""
