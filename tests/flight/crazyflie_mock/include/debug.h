#pragma once

void consolePrintf(const char* text);

#define DEBUG_PRINT(text) consolePrintf(DEBUG_MODULE ": " text)
