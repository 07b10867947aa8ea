# Turns a command's help into a man page. The usage lines become the synopsis, "  TERM  text" an entry of a list, any
# other indented line an example, and the rest paragraphs.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    return "\\&" text
}

BEGIN {
    printf ".TH %s 1 \"\" \"%s\" \"Tyr\"\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", toupper(name), version, name, summary
}

!described && (NR == 1 || /^ +tyr/) {
    sub(/^([Uu]sage:)? +/, "")
    count = split($0, parts, /   +/)
    print ".TP\n.B " escaped(parts[1]) "\n" escaped(count > 1 ? parts[2] : "")
    next
}

!described { print ".SH DESCRIPTION"; described = 1 }
/^$/ { if (in_paragraph) print ".PP"; in_paragraph = 0; next }
{ in_paragraph = 1 }

/^  [^ ].*[^ ]  +[^ ]/ {
    sub(/^ +/, "")
    match($0, /  +/)
    print ".TP\n.B " escaped(substr($0, 1, RSTART - 1)) "\n" escaped(substr($0, RSTART + RLENGTH))
    next
}

/^  [^ ]/ { print ".EX\n" escaped($0) "\n.EE"; next }
{ sub(/^ +/, ""); print escaped($0) }

END {
    print ".SH SEE ALSO"
    count = split(see_also, names, " ")
    for (i = 1; i <= count; i++)
        print ".BR " names[i] " (1)" (i < count ? "," : "")
    print ".PP\nThe manual is in \\fIshare/doc/tyr\\fR under the prefix that Tyr is installed in."
}
