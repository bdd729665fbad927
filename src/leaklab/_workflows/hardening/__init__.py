"""The rounds of `harden` and `rewrite`, their judges, and the files that they write."""
