#!/usr/bin/env bash
# Stands in for the compiler while `bootlace bisect` runs, and hands each call to the good compiler
# or the bad one. Its orders are in $prev/.bisect; its notes go to $out/.bisect.
#
# Its variables start with `_`, since assigning to one that the step exports would change it.
# shellcheck disable=SC1091,SC2154 # The orders set the variables.
[ -n "${BASH_VERSION-}" ] || exec bash "$0" "$@" # For a step that says `sh "$compiler"`.
_prev=${prev-}
if [[ ! -e $_prev/.bisect/orders ]]; then
    _prev=$(readlink -f "$0")
    while [[ $_prev == */* && ! -e $_prev/.bisect/orders ]]; do _prev=${_prev%/*}; done
fi
_home=$_prev/.bisect _root=${_prev%/*}
declare -A _sides
source "$_home/orders" || exit

# In an interpreter's place, only a start of the compiler is a call. `_start` is the words up to its path.
_start=()
if [[ -v _interpreter ]]; then
    _start=("${_interpreter/#\$setup/$_root/setup}")
    until [[ $# = 0 || $1 -ef $_prev/${_bad_program%.bisect-bad} ]]; do _start+=("$1") && shift; done
    (($#)) || exec "${_start[@]}"
    _compiler=$1 && shift
fi

# The file behind a descriptor. It tells `cc <a >a.o` from `cc <b >b.o`.
_file_of() {
    [[ -f /proc/$$/fd/$1 ]] && readlink "/proc/$$/fd/$1"
}

# Names the call by its folder, its files and its arguments, and by how many like it came before.
_identify() {
    _call=("$PWD" "$(_file_of 0)" "$(_file_of 1)" "$@")
    local sum count=1
    sum=$(printf '%s\n' "${_call[@]//"$_root"/}" | LC_ALL=C sed 's|/tmp/[^/]*|/tmp/|g' | cksum)
    _key=${sum// /-}
    mkdir -p "$_root/tmp/.bisect" || exit
    until mkdir "$_root/tmp/.bisect/$_key-$count" 2>/dev/null; do
        [[ -d $_root/tmp/.bisect/$_key-$count ]] || exit
        count=$((count + 1))
    done
    _key+=-$count
}

_bad() {
    [[ -v _interpreter ]] && exec "${_start[@]}" "$_compiler" "$@"
    exec -a "$0" "$_prev/$_bad_program" "$@"
}

# A good stage has libraries of its own, which arguments such as -B$prev must lead to.
_good() {
    [[ $_good_program == /* ]] && exec "$_good_program" "$@"
    local program=$_home/good/${0#"$_prev"/}
    [[ -f $program && ! -v _interpreter ]] || program=$_home/good/$_good_program
    [[ -v prev ]] && prev=$_home/good
    exec "${_start[@]//"$_prev"/"$_home/good"}" "$program" "${@//"$_prev"/"$_home/good"}"
}

# The good compiler's files, with some of them replaced.
_patched() {
    if [[ -e $_home/patch/stdout ]]; then
        (_good "$@") >/dev/null && cat "$_home/patch/stdout"
    else
        (_good "$@")
    fi || exit
    rm -f "${_removed[@]/#/"$_root"/}"
    [[ ! -d $_home/patch/files ]] || cp -R "$_home/patch/files/." "$_root"
    for ((_place = 1; _place <= $#; _place++)); do
        [[ ! -e $_home/patch/arguments/$_place ]] || cp "$_home/patch/arguments/$_place" "${!_place}"
    done
}

# Keeps all that the call writes, and ends the action.
_record() {
    local notes=$_root/out/.bisect/record
    mkdir -p "$notes/files" "$notes/arguments" && touch "$notes/start" || exit
    # Files' times move in ticks.
    until touch "$notes/tick" && [[ $notes/tick -nt $notes/start ]]; do sleep 0.01; done
    ("_$_side" "$@") >"$notes/stdout"
    echo $? >"$notes/ending"
    (cd "$_root" && find src out tmp -name .bisect -prune -o -type f -newer "$notes/start" \
        -exec cp --parents -t "$notes/files" {} +)
    # A temporary file may have another name next time, so it goes by its place among the arguments.
    for ((_place = 1; _place <= $#; _place++)); do
        _file=${!_place}
        [[ $_file == /* && $_file != "$_root"/@(src|out)/* && -f $_file && $_file -nt $notes/start ]] || continue
        cp "$_file" "$notes/arguments/$_place"
        rm -f "$notes/files/${_file#"$_root"/}"
    done
    mv "$notes/ending" "$notes/status"
    [[ -v BOOTLACE_RECORDER ]] && kill -USR1 "$BOOTLACE_RECORDER" && sleep 60
    exit 1
}

_key=only
((_tell_apart)) && _identify "$@"
if [[ $_notes ]]; then
    mkdir -p "$_root/out/.bisect/$_notes" || exit
    printf '%s\0' "$_root" "${_call[@]}" >"$_root/out/.bisect/$_notes/$_key"
fi
_side=${_sides[$_key]-$_others}
[[ $_key == "$_recorded" ]] && _record "$@"
"_$_side" "$@"
