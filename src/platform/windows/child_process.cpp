// The child reads the input, after its size, from its standard input, and answers on its standard output.
#include "platform/child_process.h"

#include <algorithm>
#include <cwchar>
#include <thread>

#include "platform/machine.h"
#include "platform/paths.h"
#include "platform/windows/win32.h"
#include "weft/error.h"

namespace weft::platform {
namespace {

constexpr DWORD kPipeBytes = 1 << 20;

std::string child_program() {
  constexpr DWORD kLongestPath = 32768;
  std::wstring path(kLongestPath, L'\0');
  const HMODULE module = own_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
  path.resize(GetModuleFileNameW(module, path.data(), kLongestPath));
  return module == GetModuleHandleW(nullptr) ? narrow(path) : std::string(folder_prefix(narrow(path))) + "weft.exe";
}

/// The new variables come first, since Windows takes the first of a name.
std::wstring environment_block(const Variables& variables) {
  std::wstring block;
  for (const auto& [name, value] : variables) block.append(widen(name + "=" + value)).push_back(L'\0');
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> own(GetEnvironmentStringsW(),
                                                                         FreeEnvironmentStringsW);
  for (const wchar_t* entry = own.get(); *entry != L'\0'; entry += std::wcslen(entry) + 1) {
    block.append(entry).push_back(L'\0');
  }
  return block;
}

bool make_pipe(Handle& reading, Handle& writing) {
  HANDLE ends[2] = {};
  const bool made = CreatePipe(&ends[0], &ends[1], nullptr, kPipeBytes);
  reading.reset(ends[0]);
  writing.reset(ends[1]);
  return made;
}

bool write_all(HANDLE pipe, std::string_view bytes) {
  for (DWORD count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    const auto wanted = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), kPipeBytes));
    if (!WriteFile(pipe, bytes.data(), wanted, &count, nullptr)) return false;
  }
  return true;
}

/// The child inherits these two handles, and no others.
std::error_code start_child(const std::string& program, const Variables& variables, HANDLE input, HANDLE output,
                            Handle& process) {
  HANDLE inherited[] = {input, output};
  for (HANDLE handle : inherited) SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<std::byte> storage(size);
  STARTUPINFOEXW start{
      .StartupInfo = {.cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdInput = input, .hStdOutput = output},
      .lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage.data())};
  InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size);
  UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited, sizeof inherited,
                            nullptr, nullptr);
  std::wstring command = L"weft", environment = environment_block(variables);
  PROCESS_INFORMATION started = {};
  const std::error_code error =
      outcome(CreateProcessW(wide_path(program).c_str(), command.data(), nullptr, nullptr, true,
                             DETACHED_PROCESS | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                             environment.data(), nullptr, &start.StartupInfo, &started));
  DeleteProcThreadAttributeList(start.lpAttributeList);
  const Handle thread(started.hThread);
  process.reset(started.hProcess);
  return error;
}

}  // namespace

struct ChildProcess::State {
  Handle process;
  Handle output;

  ~State() {
    if (process != nullptr) TerminateProcess(process.get(), 1);
  }
};

ChildProcess::ChildProcess(const Variables& variables, std::string_view input, std::int64_t /*seconds*/)
    : state_(std::make_unique<State>()) {
  const std::string program = child_program();
  Handle to_child, childs_input, childs_output;
  std::error_code error = outcome(make_pipe(childs_input, to_child) && make_pipe(state_->output, childs_output));
  if (!error) error = start_child(program, variables, childs_input.get(), childs_output.get(), state_->process);
  if (error) throw Error("cannot start " + program + " to read it: " + error.message());
  childs_input.reset();
  const std::uint64_t size = input.size();
  // A child that has ended is noticed at the first read.
  if (write_all(to_child.get(), {reinterpret_cast<const char*>(&size), sizeof size})) write_all(to_child.get(), input);
}

ChildProcess::~ChildProcess() = default;

// An anonymous pipe cannot be read with a timeout, so this polls. A sleep takes up to 16 ms, so the first moments are
// spent yielding.
std::optional<std::size_t> ChildProcess::read(void* out, std::size_t bytes, std::chrono::milliseconds wait) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kEager{2};
  const Clock::time_point start = Clock::now();
  DWORD ready = 0;
  while (PeekNamedPipe(state_->output.get(), nullptr, 0, nullptr, &ready, nullptr) && ready == 0) {
    if (Clock::now() - start > wait) return std::nullopt;
    Sleep(Clock::now() - start > kEager ? 1 : 0);
  }
  DWORD count = 0;
  const auto wanted = static_cast<DWORD>(std::min<std::size_t>(bytes, ready));
  return wanted > 0 && ReadFile(state_->output.get(), out, wanted, &count, nullptr) ? count : 0;
}

void serve_parent(void (*serve)(std::string_view input, const ToParent& write)) {
  // A crash must not wait for someone to close a dialog.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) -> LONG { ExitProcess(1); });
  const auto read_all = [](void* out, std::size_t bytes) {
    DWORD count = 0;
    for (std::size_t done = 0; done < bytes; done += count) {
      const auto wanted = static_cast<DWORD>(std::min<std::size_t>(bytes - done, kPipeBytes));
      if (!ReadFile(GetStdHandle(STD_INPUT_HANDLE), static_cast<char*>(out) + done, wanted, &count, nullptr))
        ExitProcess(1);
    }
  };
  try {
    std::uint64_t size = 0;
    read_all(&size, sizeof size);
    const std::unique_ptr<char[]> input(new char[size]);
    read_all(input.get(), size);
    serve({input.get(), size}, [](std::string_view bytes) {
      if (!write_all(GetStdHandle(STD_OUTPUT_HANDLE), bytes)) ExitProcess(1);
    });
  } catch (...) {
    ExitProcess(1);
  }
  ExitProcess(0);
}

void limit_this_process(std::int64_t cpu_seconds, std::int64_t memory_bytes) {
  constexpr std::int64_t kTicksPerSecond = 10'000'000;
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_PROCESS_TIME | JOB_OBJECT_LIMIT_PROCESS_MEMORY;
  limits.BasicLimitInformation.PerProcessUserTimeLimit.QuadPart = cpu_seconds * kTicksPerSecond;
  limits.ProcessMemoryLimit = peak_resident_bytes() + memory_bytes;
  // It stays open until the process ends.
  HANDLE job = CreateJobObjectW(nullptr, nullptr);
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  AssignProcessToJobObject(job, GetCurrentProcess());
}

}  // namespace weft::platform
