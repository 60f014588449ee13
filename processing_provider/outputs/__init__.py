"""The one writer: from the results of jobs to layers and files, with nothing lost."""
