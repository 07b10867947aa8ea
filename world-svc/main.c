#include "world-svc/world.h"

int main(int argc, char **argv)
{
    return ty_backend_main(&world_service, argc, argv);
}
