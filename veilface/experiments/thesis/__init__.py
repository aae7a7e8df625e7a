"""What the twelve experiments of the thesis share: the study, the two methods, and the report."""
