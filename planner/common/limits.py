"""Bounds on input and on waiting. docs/limits.md states them for users."""

INPUT_BYTES = 128 * 2**20
#: An operator catalog is never parsed whole.
CATALOG_BYTES = 2**30
OBJECTS = 50_000
DOCUMENTS = 1_000_000
NESTING = 128
#: Values that the aliases of one input may add to it by repeating their anchors.
ALIASED_VALUES = 1_000_000
#: Values in one input, aliases aside.
VALUES = 5_000_000

PROGRAM_SECONDS = 300
REQUEST_SECONDS = 30
JQ_SECONDS = 5
#: For a forge's rate limit to lift, in all.
RATE_LIMIT_SECONDS = 300
#: Renders that may be spent on trying the values of one chart.
VALUE_TRIALS = 200

#: For all the look-ups of one plan.
LOOK_UP_SECONDS = 14
#: For how long an answer that can change is taken from the cache.
FRESH_SECONDS = 600
#: Of upstream's notes: one file, the files of one program, and the passages that are kept.
NOTES_BYTES, NOTES_FILES, PASSAGES = 4 * 2**20, 200, 5000
#: The source files of one program that are searched for an option, and the size of each.
SOURCE_FILES, SOURCE_BYTES = 30_000, 2**20
#: Of a variable in an admission policy. No request to the API server is larger.
CEL_VALUE_BYTES = 3 * 2**20
