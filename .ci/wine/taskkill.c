// Windows' `taskkill /pid ID /t /f`, which ends a process and all that it has started. Wine 8's own knows no /t.
#include <stdlib.h>
#include <string.h>
#include <windows.h>
#include <tlhelp32.h>

static void end_tree(DWORD id) {
  HANDLE process = OpenProcess(PROCESS_TERMINATE, FALSE, id);
  TerminateProcess(process, 1);
  HANDLE all = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  PROCESSENTRY32 entry = {.dwSize = sizeof entry};
  for (BOOL more = Process32First(all, &entry); more; more = Process32Next(all, &entry)) {
    if (entry.th32ParentProcessID == id) end_tree(entry.th32ProcessID);
  }
}

int main(int count, char **args) {
  if (count != 5 || strcmp(args[1], "/pid") || strcmp(args[3], "/t") || strcmp(args[4], "/f")) return 1;
  end_tree(atoi(args[2]));
  return 0;
}
