# Prints a page with the tables between its two markers made anew from the comments of a .proto.
# usage: awk -f docs/settings.awk proto/settings.proto docs/configuration.md

function fail(problem) {
    print FILENAME ":" FNR ": " problem >"/dev/stderr"
    failed = 1
    exit 1
}

function cell(text) {
    gsub(/\|/, "\\|", text)
    return text
}

function type_of(field, type) {
    type = types[field]
    if (type in values)
        type = values[type]
    else if (type in size)
        type = "[" type "](#" tolower(type) ")"
    else if (type ~ /int|fixed/)
        type = "integer"
    return (labels[field] == "repeated" ? "list of " : "") type
}

function print_table(title, help, message, i, field) {
    printf "\n### %s\n\n%s%s| key | type | default | meaning |\n|---|---|---|---|\n", title, help, help ? "\n\n" : ""
    for (i = 1; i <= size[message]; i++) {
        field = message SUBSEP i
        printf "| `%s` | %s | %s | %s |\n", names[field], type_of(field), defaults[field], cell(helps[field])
    }
    printed[message] = 1
}

# The fields of the first message are the sections. Any other message is the type of a list.
function print_reference(i, field) {
    for (i = 1; i <= size[messages[1]]; i++) {
        field = messages[1] SUBSEP i
        print_table("`" names[field] "`", helps[field], types[field])
    }
    for (i = 2; i <= message_count; i++)
        if (!(messages[i] in printed))
            print_table(messages[i], message_helps[messages[i]], messages[i])
    print ""
}

function read_field(field, value) {
    if (comment == "")
        fail("the setting " $3 " has no comment")
    field = current SUBSEP (++size[current])
    labels[field] = $1
    types[field] = $2
    names[field] = $3
    helps[field] = comment
    if (match($0, /\[default = .*\]/)) {
        value = substr($0, RSTART + 11, RLENGTH - 12)
        gsub(/^"|"$/, "", value)
        defaults[field] = value == "" ? "" : "`" cell(value) "`"
    }
}

NR == FNR {
    if ($1 == "//") {
        sub(/^ *\/\/ */, "")
        comment = comment (comment == "" ? "" : " ") $0
        next
    }
    if ($1 == "message") {
        current = messages[++message_count] = $2
        message_helps[current] = comment
    } else if ($1 == "enum") {
        enum = $2
    } else if ($1 == "}") {
        enum = ""
    } else if (enum != "" && $2 == "=") {
        values[enum] = values[enum] (values[enum] == "" ? "" : ", ") "`" $1 "`"
    } else if ($1 == "optional" || $1 == "repeated") {
        read_field()
    }
    comment = ""
    next
}

/^<!-- end of generated/ { generated = 0; ended = 1 }
!generated { print }
/^<!-- generated/ { generated = 1; print_reference() }

END {
    if (!failed && !ended)
        fail("the markers of the generated part are missing")
}
