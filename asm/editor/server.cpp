// The protocol's messages. One thread serves them in order. An edit only marks its document, which is assembled when
// the editor asks something or falls silent, so a burst of keys costs one assembly.
#include <poll.h>

#include <functional>

#include <llvm/Support/LSP/Transport.h>

#include <gcnkit/language_server.hpp>

#include "asm/editor/answers.hpp"

namespace gcnkit {
namespace editor {
namespace {

/// LLVM's reader of messages, which first calls a function if it would have to wait.
class Input : public lsp::JSONTransportInput {
 public:
  Input(std::FILE* file, std::function<void()> on_idle) : file_(file), reader_(file), on_idle_(std::move(on_idle)) {
    std::setvbuf(file, nullptr, _IONBF, 0);  // poll() cannot see a buffer.
  }

  bool hasError() const override { return reader_.hasError(); }
  bool isEndOfInput() const override { return reader_.isEndOfInput(); }
  llvm::LogicalResult readDelimitedMessage(std::string& json) override { return reader_.readDelimitedMessage(json); }
  llvm::LogicalResult readStandardMessage(std::string& json) override {
    if (pollfd waiting{fileno(file_), POLLIN, 0}; poll(&waiting, 1, 0) == 0) on_idle_();
    return reader_.readStandardMessage(json);
  }

 private:
  std::FILE* file_;
  lsp::JSONTransportInputOverFile reader_;
  std::function<void()> on_idle_;
};

class Server {
 public:
  Server(std::FILE* input, int output, const AssembleOptions& options, CostText cost_of)
      : output_(output, false),
        transport_(std::make_unique<Input>(input, [this] { publish(); }), output_),
        workspace_(options),
        cost_of_(std::move(cost_of)) {
    handler_.method("initialize", this, &Server::initialize);
    handler_.method("shutdown", this, &Server::shut_down);
    handler_.method("textDocument/hover", this, &Server::describe);
    handler_.method("textDocument/definition", this, &Server::answer<definition>);
    handler_.method("textDocument/completion", this, &Server::answer<completion>);
    handler_.method("textDocument/documentSymbol", this, &Server::list_symbols);
    handler_.notification("textDocument/didOpen", this, &Server::open);
    handler_.notification("textDocument/didChange", this, &Server::change);
    handler_.notification("textDocument/didSave", this, &Server::save);
    handler_.notification("textDocument/didClose", this, &Server::close);
  }

  bool run() {
    const bool lost_input = llvm::errorToBool(transport_.run(handler_));
    if (lost_input) publish();
    output_.clear_error();  // LLVM would end the process for an editor that has gone.
    return is_shut_down_ && !lost_input;
  }

 private:
  using Reply = lsp::Callback<llvm::json::Value>;

  void initialize(const lsp::NoParams&, Reply reply) {
    using llvm::json::Object;
    reply(Object{
        {"serverInfo", Object{{"name", "gcnkit"}}},
        {"capabilities",
         Object{
             {"textDocumentSync", Object{{"openClose", true},
                                         {"change", static_cast<int>(lsp::TextDocumentSyncKind::Incremental)},
                                         {"save", true}}},
             {"hoverProvider", true},
             {"definitionProvider", true},
             {"documentSymbolProvider", true},
             {"completionProvider", Object{{"triggerCharacters", {".", "\""}}}},
         }},
    });
  }

  void shut_down(const lsp::NoParams&, Reply reply) {
    publish();
    is_shut_down_ = true;
    reply(nullptr);
  }

  void open(const lsp::DidOpenTextDocumentParams& params) {
    workspace_.open(params.textDocument);
    publish();
  }
  void change(const lsp::DidChangeTextDocumentParams& params) { workspace_.change(params); }
  void save(const lsp::NoParams&) { workspace_.distrust_disk(); }
  void close(const lsp::DidCloseTextDocumentParams& params) {
    publish();
    workspace_.close(params.textDocument.uri);
    send_diagnostics_({params.textDocument.uri, 0});
  }

  template <auto question>
  void answer(const lsp::TextDocumentPositionParams& params, Reply reply) {
    ask(params.textDocument.uri, reply, [&](const View& view) { return question(view, params.position); });
  }
  void describe(const lsp::TextDocumentPositionParams& params, Reply reply) {
    ask(params.textDocument.uri, reply, [&](const View& view) { return hover(view, params.position, cost_of_); });
  }
  void list_symbols(const lsp::DocumentSymbolParams& params, Reply reply) {
    ask(params.textDocument.uri, reply, outline);
  }

  void ask(const lsp::URIForFile& uri, Reply& reply, const auto& question) {
    publish();
    const std::optional<View> view = workspace_.view(uri);
    reply(view ? llvm::json::Value(question(*view)) : nullptr);
  }

  void publish() {
    for (const Workspace::Document* document : workspace_.refresh()) {
      lsp::PublishDiagnosticsParams params(document->uri, document->version);
      params.diagnostics = diagnostics(*workspace_.view(document->uri));
      send_diagnostics_(params);
    }
  }

  llvm::raw_fd_ostream output_;
  lsp::JSONTransport transport_;
  lsp::MessageHandler handler_{transport_};
  lsp::OutgoingNotification<lsp::PublishDiagnosticsParams> send_diagnostics_ =
      handler_.outgoingNotification<lsp::PublishDiagnosticsParams>("textDocument/publishDiagnostics");
  Workspace workspace_;
  CostText cost_of_;
  bool is_shut_down_ = false;
};

}  // namespace
}  // namespace editor

bool serve_language(std::FILE* input, int output, const AssembleOptions& options, const CostText& cost_of) {
  return editor::Server(input, output, options, cost_of).run();
}

}  // namespace gcnkit
