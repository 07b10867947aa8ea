#include "login-svc/login.h"

int main(int argc, char **argv)
{
    return ty_backend_main(&login_service, argc, argv);
}
