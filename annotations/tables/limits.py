"""How large a table may be."""

MB = 1024 * 1024

MAX_FILE_BYTES = 2048 * MB
# JSON documents and workbooks cannot be streamed in full, so they get less.
MAX_JSON_BYTES = 256 * MB
MAX_UNPACKED_WORKBOOK_BYTES = 512 * MB
MAX_WORKBOOK_CELLS = 50_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 16_384
MAX_ROW_CHARACTERS = 16_000_000
