"""`memsteward docs add`: keeping stored documents in step with files and folders."""
