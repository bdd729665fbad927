"""What `harden` and `rewrite` share: the job, and the files that it writes."""
