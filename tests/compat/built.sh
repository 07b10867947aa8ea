#!/usr/bin/env bash
# Prints a release's built.h: all that today's public headers bake into a program. Run it in the repository's root.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

includes() {
    echo '#define TY_TEST_LIBRARY'
    printf '%s\n' common/include/tyr/*.h | sed 's|common/include/\(.*\)|#include <\1>|'
}

# The headers' own declarations, without comments or macros: one on each line, and a struct's fields each on its own.
declarations() {
    includes | cc -Icommon/include -E - | awk '/^# [0-9]/ { ours = /common\/include/; next } ours' | tr -s ' \n' ' ' |
        sed -E 's/ ?__attribute__\(\((visibility\("default"\)|format\([^)]*\))\)\)//g; s/\b_Bool\b/bool/g' |
        sed -E 's/([;{]) ?/\1\n/g; s/\} /}/g' | sed 's/^ //'
}

# Writes a program that prints the lines, since only the compiler knows the offsets.
printer() {
    includes
    echo '#include <stdio.h>'
    echo 'int main(void) {'
    declarations | awk '
        function field(base, declarator, name) {
            match(declarator, /[a-z_0-9]+/)
            name = substr(declarator, RSTART, RLENGTH)
            if (name != "reserved")
                printf "printf(\"FIELD(%s, %s, %%zu, %s);\\n\", offsetof(%s, %s));\n", struct, name,
                       base substr(declarator, 1, RSTART - 1) substr(declarator, RSTART + RLENGTH), struct, name
        }
        !struct { sub(/^\}/, "") } # the end of an inline function
        /^typedef struct .*\{$/ {
            struct = $3
            printf "printf(\"\\nSIZE(%s, %%zu);\\n\", sizeof(%s));\n", struct, struct
            next
        }
        struct && /^\}/ { struct = ""; print "puts(\"\");"; next }
        struct && /\(/ { at = index($0, "("); field(substr($0, 1, at - 1), substr($0, at, length - at)); next }
        struct {
            count = split(substr($0, 1, length - 1), names, ", ")
            match(names[1], /[a-z_0-9]+(\[[0-9]+\])?$/)
            base = substr(names[1], 1, RSTART - 1)
            field(base, substr(names[1], RSTART))
            sub(/\*$/, "", base)
            for (i = 2; i <= count; i++)
                field(base, names[i])
            next
        }
        /^TY_[A-Z_]+ = / {
            for (count = split($0, values, ", "); count > ++done;)
                printf "puts(\"VALUE(%s);\");\n", values[done]
            done = 0
        }
        /^(typedef .*|.*\));$/ && !/^return / { printf "puts(\"%s\");\n", $0 }'
    echo '}'
}

cat <<'END'
/* What this release's headers baked into a program, written by built.sh. It compiles only while today's headers have
 * the same types, and then puts this release's macros in the place of today's. Sizes are those of 64-bit machines. */
END
includes
cat <<'END'

#define HOLDS(condition, what) _Static_assert(condition, what " has changed")
#define SIZE(type, bytes) HOLDS(sizeof(void *) != 8 || sizeof(type) == bytes, "the size of " #type)
#define FIELD(type, field, offset, ...)                                                   \
    HOLDS((sizeof(void *) != 8 || offsetof(type, field) == offset) &&                     \
              __builtin_types_compatible_p(__typeof__(((type *)0)->field), __VA_ARGS__), \
          #type "." #field)
#define VALUE(name, value) HOLDS(name == value, #name)

END
printer | cc -Icommon/include -xc - -o "$work/printer"
"$work/printer" | sed -E '/^VALUE/s/ =/,/; s/ \);$/);/' | cat -s
echo
includes | cc -Icommon/include -E -dM - | grep -E '^#define (TY|ty)_' | grep -v TY_TEST_LIBRARY | LC_ALL=C sort |
    sed -E 's/^#define (\w+)/#undef \1\n&/; s/ +$//'
