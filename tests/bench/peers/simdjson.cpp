// Reads the members that tasktally reads with simdjson On-Demand, and prints the number of events.
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <simdjson.h>
#include <unistd.h>
#include <vector>

using simdjson::ondemand::field;
using simdjson::ondemand::raw_json_string;
using simdjson::ondemand::value;

namespace {

volatile uint64_t sink; // keeps the reads from being optimised away

template <auto visit> void members(value object) {
    if (object.is_null())
        return;
    for (field member : object.get_object())
        visit(member.key(), member.value());
}

// The quote is part of the comparison, which then has a constant length.
template <size_t... N> bool is(raw_json_string key, const char (&...names)[N]) {
    return ((memcmp(key.raw(), names, N - 1) == 0 && key.raw()[N - 1] == '"') || ...);
}

template <auto visit> void each_task(raw_json_string, value task) {
    members<visit>(task);
}

void text(value v) {
    if (!v.is_null())
        sink = std::string_view(v.get_string()).size();
}

void detail(raw_json_string key, value v) {
    if (is(key, "oom_killed", "exit_code", "signal", "restart_reason"))
        text(v);
}

void task_event(raw_json_string key, value v) {
    if (is(key, "Type", "DisplayMessage", "Message", "RestartReason"))
        text(v);
    else if (is(key, "Time", "ExitCode", "Signal"))
        sink = int64_t(v);
    else if (is(key, "FailsTask"))
        sink = bool(v);
    else if (is(key, "Details"))
        members<detail>(v);
}

void task_state(raw_json_string key, value v) {
    if (is(key, "State", "StartedAt", "FinishedAt", "LastRestart"))
        text(v);
    else if (is(key, "Restarts"))
        sink = int64_t(v);
    else if (is(key, "Failed"))
        sink = bool(v);
    else if (is(key, "Events") && !v.is_null())
        for (value event : v.get_array())
            members<task_event>(event);
}

void amount(raw_json_string key, value v) {
    if (is(key, "CpuShares", "MemoryMB"))
        sink = int64_t(v);
}

void task_resources(raw_json_string key, value v) {
    if (is(key, "Cpu", "Memory"))
        members<amount>(v);
    else if (is(key, "Hook"))
        text(v);
}

void resources(raw_json_string key, value v) {
    if (is(key, "Tasks", "TaskLifecycles"))
        members<each_task<task_resources>>(v);
}

void allocation(raw_json_string key, value v) {
    if (is(key, "ID", "Namespace", "JobID", "TaskGroup", "NodeID", "NodeName", "ClientStatus",
           "ClientDescription", "DesiredStatus"))
        text(v);
    else if (is(key, "CreateIndex", "ModifyIndex", "CreateTime", "ModifyTime"))
        sink = int64_t(v);
    else if (is(key, "AllocatedResources"))
        members<resources>(v);
    else if (is(key, "TaskStates"))
        members<each_task<task_state>>(v);
}

void stream_event(raw_json_string key, value v) {
    if (is(key, "Topic", "Type"))
        text(v);
    else if (is(key, "Payload"))
        members<allocation>(v["Allocation"]);
}

} // namespace

// A call for each member would cost more than the parsing, so all of them are inlined.
[[gnu::flatten]] int main(int argc, char **argv) {
    const size_t longest_line = 1 << 20, piece = 128 << 10;
    int file = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    std::vector<char> buffer(longest_line + piece + simdjson::SIMDJSON_PADDING);
    simdjson::ondemand::parser parser;
    size_t held = 0, events = 0;
    for (ssize_t got; held < longest_line && (got = read(file, &buffer[held], piece)) > 0;) {
        char *line = buffer.data(), *end = line + held + got;
        while (char *stop = static_cast<char *>(memchr(line, '\n', end - line))) {
            simdjson::ondemand::document frame =
                parser.iterate(line, stop - line, buffer.data() + buffer.size() - line);
            for (value event : frame["Events"].get_array()) {
                members<stream_event>(event);
                events++;
            }
            line = stop + 1;
        }
        held = end - line;
        memmove(buffer.data(), line, held);
    }
    printf("%zu\n", events);
}
