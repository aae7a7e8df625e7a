"""What the thesis's twelve experiments share: the study, the two methods, and the report."""
