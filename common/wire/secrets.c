#include "wire/secrets.h"

#include "base/memory.h"

#include <string.h>

/* "monkey" is masked too: that does less harm than a missed "apikey". */
bool ty_secrets_include(const char *field_name)
{
    static const char *const words[] = {"password", "passphrase", "token", "ticket", "secret", "key"};
    for (size_t i = 0; i < TY_COUNT(words); i++)
        if (strcasestr(field_name, words[i]))
            return true;
    return false;
}
