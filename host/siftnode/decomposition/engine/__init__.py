"""The compiled sifting loop that every decomposition runs on."""
