#define STB_DS_IMPLEMENTATION
#include "base/containers.h"

void pp_drop_array(void *pointer_to_array)
{
    char *array;
    memcpy(&array, pointer_to_array, sizeof array);
    arrfree(array);
}
