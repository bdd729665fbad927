"""The ways to protect every instruction that moves a share: one class in each file."""
