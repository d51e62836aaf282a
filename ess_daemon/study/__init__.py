"""The study tools: from a journal, or from other programs' files, to a cohort."""
