# docs/data-files.md explains these.
_target_: svmrepro.data.files.load_file
path: ???
target: null
columns: null
drop: []
categorical: []
missing: []
task: auto
groups: null
time: null
test_path: null
sheet: null
header: auto
separator: null
decimal: null
encoding: utf-8
day_first: null
