#include <tyr/name.h>

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum {
    FEWEST_LETTERS = 3,
    MOST_LETTERS = 16,
    MARKS_ON_A_LETTER = 3,
    LONGEST_BYTES = 1024, /* before normalising, whose time is quadratic in a run of marks */
};

static char *normalise(ty_ctx *ctx, const char *name, utf8proc_uint8_t *(*form)(const utf8proc_uint8_t *))
{
    utf8proc_uint8_t *normal = strlen(name) <= LONGEST_BYTES ? form((const utf8proc_uint8_t *)name) : NULL;
    char *kept = normal ? ty_format(ctx, "%s", (const char *)normal) : NULL;
    free(normal);
    return kept;
}

char *ty_name_key(ty_ctx *ctx, const char *name)
{
    return normalise(ctx, name, utf8proc_NFKC_Casefold);
}

static bool is_well_formed(const char *name)
{
    int characters = 0, letters = 0, marks = 0;
    utf8proc_int32_t character;
    for (const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)name; *at;) {
        at += utf8proc_iterate(at, -1, &character);
        const utf8proc_property_t *property = utf8proc_get_property(character);
        int category = property->category;
        bool is_mark = category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC;
        bool is_letter =
            (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) || category == UTF8PROC_CATEGORY_ND;
        characters++;
        letters += is_letter;
        marks = is_mark ? marks + 1 : 0;
        if (property->ignorable || !(is_letter || is_mark) || !letters || marks > MARKS_ON_A_LETTER)
            return false;
    }
    /* Marks count towards the least, since many scripts write their vowels so, but not towards the most. */
    return characters >= FEWEST_LETTERS && letters <= MOST_LETTERS;
}

ty_status ty_name_check(ty_ctx *ctx, const char *name, char **shown)
{
    *shown = normalise(ctx, name, utf8proc_NFC);
    if (*shown && is_well_formed(*shown))
        return TY_OK;
    return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a name has %d to %d letters and digits, and nothing else",
                     FEWEST_LETTERS, MOST_LETTERS);
}
