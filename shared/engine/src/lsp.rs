//! What a language server expects of its client, at the start and when it asks.

use hf_rpc::{Frame, params};
use serde_json::{Value, json};

/// The current folder, as the one element of `workspaceFolders`.
fn workspace_folder() -> Value {
    let folder = std::env::current_dir().unwrap_or_default();
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    json!({"uri": hf_base::files::uri(&folder), "name": name})
}

/// The `params` of `initialize`. There is no `processId`: a server in a container would not
/// find it, and would exit.
pub fn initialize(client_info: &str) -> String {
    let folder = workspace_folder();
    let capabilities = json!({
        "textDocument": {
            "publishDiagnostics": {},
            "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
        },
    });
    let root = &folder["uri"];
    format!(
        r#"{{"processId":null,"clientInfo":{client_info},"rootUri":{root},"workspaceFolders":[{folder}],"capabilities":{capabilities}}}"#
    )
}

/// The result for a request that approves nothing, and on which a server may wait.
pub fn default_answer(request: &Frame<'_>) -> Option<String> {
    let result = match &*request.method?.as_str()? {
        "workspace/configuration" => {
            json!(vec![Value::Null; params(request.text)?.get("items")?.elements().len()])
        }
        "workspace/workspaceFolders" => json!([workspace_folder()]),
        "client/registerCapability"
        | "client/unregisterCapability"
        | "window/workDoneProgress/create"
        | "window/showMessageRequest" => Value::Null,
        _ => return None,
    };
    Some(result.to_string())
}
