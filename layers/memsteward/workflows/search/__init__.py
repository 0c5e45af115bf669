"""One search across memories, episodes and documents."""
