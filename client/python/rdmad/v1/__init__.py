"""The API's messages and stubs. tools/generate-python makes the other files here."""
