"""Place recognition: which of the mapped images look like this one."""
