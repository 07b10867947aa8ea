// Tyr's client for Unity, Godot and other C# games: a thin layer over the native library tyr-client, whose header,
// tyr/client.h, has the details of each promise. Native code never calls back, so this needs nothing that IL2CPP lacks.
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading.Tasks;

namespace Tyr
{
    /// <summary>The outcome of a request, or why a session is in trouble.</summary>
    public enum Status
    {
        Ok, Cancelled, Unknown, InvalidArgument, DeadlineExceeded, NotFound, AlreadyExists, PermissionDenied,
        ResourceExhausted, FailedPrecondition, Aborted, OutOfRange, Unimplemented, Internal, Unavailable, DataLoss,
        Unauthenticated, ReplyLost, OutcomeUnknown, UpdateRequired,
    }

    /// <summary>A client's settings. Zero is the default of each.</summary>
    public sealed class Options
    {
        /// <summary>The game's build number, which a gateway may find too old.</summary>
        public uint Build { get; set; }
        /// <summary>Pushes come as JSON, not as binary protobuf.</summary>
        public bool Json { get; set; }
        /// <summary>The server may compress what it sends.</summary>
        public bool Compression { get; set; }
        /// <summary>Quiet after which it pings; 5 s.</summary>
        public uint PingMs { get; set; }
        /// <summary>How long a gateway may be silent before the next is tried; 3 s.</summary>
        public uint TimeoutMs { get; set; }
        /// <summary>An interruption this long ends the client; never.</summary>
        public uint GiveUpMs { get; set; }
        /// <summary>A larger message from the server ends the client; 4 MiB.</summary>
        public uint MessageBytes { get; set; }
        /// <summary>A PEM file with the only roots to trust; the system's.</summary>
        public string CaFile { get; set; }
    }

    /// <summary>A reply, a push, or the reason for a change of state. It is the game's to keep.</summary>
    public sealed class Message
    {
        public Status Status { get; internal set; }
        public bool Ok => Status == Status.Ok;
        /// <summary>Why, in words, unless it is Ok.</summary>
        public string Reason { get; internal set; } = "";
        /// <summary>Of the request or the push, such as "shop.Buy".</summary>
        public string Name { get; internal set; } = "";
        public ushort Opcode { get; internal set; }
        /// <summary>The entity that it comes from, or 0.</summary>
        public uint Sender { get; internal set; }
        /// <summary>Empty unless it is Ok.</summary>
        public byte[] Body { get; internal set; } = Array.Empty<byte>();
        /// <summary>The body as text, or null if it is binary protobuf.</summary>
        public string Json => IsJson ? Encoding.UTF8.GetString(Body) : null;
        /// <summary>The request failed because the session is over.</summary>
        public bool Abandoned { get; internal set; }
        /// <summary>A session.Kicked.Reason, when a kick ended the client.</summary>
        public int KickReason { get; internal set; }

        internal bool IsJson;
    }

    /// <summary>One player's session. It connects, and recovers from lost connections and servers, by itself. Use it
    /// from one thread. Events, callbacks and tasks all end inside Poll, in the order of arrival, and may use or dispose
    /// of the client.</summary>
    public sealed class Client : IDisposable
    {
        public event Action<Message> Pushed;
        /// <summary>A new stream: forget the role's state, which follows as pushes.</summary>
        public event Action Opened;
        /// <summary>The cluster is out of reach. Requests may still be made, and wait.</summary>
        public event Action<Message> Interrupted;
        /// <summary>The interruption is over.</summary>
        public event Action Back;
        /// <summary>The session could not be resumed. Waiting requests fail, and the next must be a login.</summary>
        public event Action<Message> LoggedOut;
        /// <summary>The last event: kicked, too old a build, a bad address, or GiveUpMs has passed.</summary>
        public event Action<Message> Ended;

        readonly Native.Handle handle;
        readonly Dictionary<ulong, Action<Message>> waiting = new Dictionary<ulong, Action<Message>>();
        readonly Queue<KeyValuePair<ulong, Message>> refused = new Queue<KeyValuePair<ulong, Message>>();
        ulong lastTag;

        /// <summary>Takes addresses such as "tls://HOST:PORT", with commas between. It resolves their names, which may
        /// block. The first Poll starts to connect.</summary>
        public Client(string gateways, Options options = null)
        {
            if (gateways == null)
                throw new ArgumentNullException(nameof(gateways));
            options = options ?? new Options();
            using (Pinned list = Pinned.Text(gateways), caFile = Pinned.Text(options.CaFile))
            {
                var desc = new Native.Desc
                {
                    gateways = list.Address, build = options.Build, json = Convert.ToByte(options.Json),
                    compression = Convert.ToByte(options.Compression), ping_ms = options.PingMs,
                    timeout_ms = options.TimeoutMs, give_up_ms = options.GiveUpMs,
                    message_bytes = options.MessageBytes, ca_file = caFile.Address,
                };
                handle = new Native.Handle(Native.ty_client_create(ref desc));
            }
        }

        /// <summary>Queues a request with a binary protobuf body, which may be null. Its one reply goes to
        /// <paramref name="done"/>, in a later Poll even if it fails at once. Set <paramref name="login"/> for a game's
        /// own login message.</summary>
        public void Send(string name, byte[] body, Action<Message> done = null, bool login = false) =>
            Enqueue(name, body, false, done, login);

        /// <summary>The same with a JSON body, and so a JSON reply.</summary>
        public void SendJson(string name, string json = "{}", Action<Message> done = null, bool login = false) =>
            Enqueue(name, Encoding.UTF8.GetBytes(json), true, done, login);

        /// <summary>Send, as a task. A refusal is a result, not an exception. Never block on it: only Poll ends it.
        /// </summary>
        public Task<Message> Request(string name, byte[] body, bool login = false)
        {
            var reply = new TaskCompletionSource<Message>();
            Send(name, body, reply.SetResult, login);
            return reply.Task;
        }

        /// <summary>SendJson, as a task.</summary>
        public Task<Message> RequestJson(string name, string json = "{}", bool login = false)
        {
            var reply = new TaskCompletionSource<Message>();
            SendJson(name, json, reply.SetResult, login);
            return reply.Task;
        }

        /// <summary>Does the client's work, and never blocks. Call it each frame. If a handler throws, so does this,
        /// and the next call goes on behind that event. After Dispose it does nothing.</summary>
        public void Poll()
        {
            // What a callback sends again, only to be refused again, must wait for the next frame.
            for (ulong newest = lastTag; refused.Count > 0 && refused.Peek().Key <= newest;)
            {
                KeyValuePair<ulong, Message> refusal = refused.Dequeue();
                Answer(refusal.Key, refusal.Value);
            }
            Native.Event next;
            while (!handle.IsClosed && Native.ty_client_poll(handle, out next) != 0)
                Dispatch(next.kind, next.tag, Copy(ref next));
        }

        /// <summary>For a program without frames: blocks until there is reason to poll, or the time is over.</summary>
        public void Wait(uint timeoutMs)
        {
            if (!handle.IsClosed && refused.Count == 0)
                Native.ty_client_wait(handle, timeoutMs);
        }

        /// <summary>Closes the connection, and ends unanswered requests with OutcomeUnknown. New ones throw
        /// ObjectDisposedException. A role stays in the world for a while unless "role.Leave" was answered.</summary>
        public void Dispose()
        {
            handle.Dispose();
            Poll();
            var tags = new List<ulong>(waiting.Keys);
            tags.Sort();
            foreach (ulong tag in tags)
                Answer(tag, new Message
                {
                    Status = Status.OutcomeUnknown, Reason = "the client was disposed of", Abandoned = true,
                });
        }

        void Enqueue(string name, byte[] body, bool json, Action<Message> done, bool login)
        {
            if (name == null)
                throw new ArgumentNullException(nameof(name));
            if (handle.IsClosed)
                throw new ObjectDisposedException(nameof(Client));
            Status status;
            using (Pinned text = Pinned.Text(name), bytes = new Pinned(body))
            {
                var request = new Native.Request
                {
                    name = text.Address, json = Convert.ToByte(json), login = Convert.ToByte(login),
                    body = bytes.Address, size_bytes = (UIntPtr)(uint)(body?.Length ?? 0), tag = ++lastTag,
                };
                status = Native.ty_client_send(handle, ref request);
            }
            if (done == null)
                return;
            waiting.Add(lastTag, done);
            if (status == Status.Ok)
                return;
            bool ended = status == Status.FailedPrecondition;
            string reason = ended ? "the client has ended"
                : status == Status.ResourceExhausted ? "too many requests are waiting" : "the body is too large";
            var refusal = new Message { Status = status, Reason = reason, Name = name, Abandoned = ended };
            refused.Enqueue(new KeyValuePair<ulong, Message>(lastTag, refusal));
        }

        void Answer(ulong tag, Message reply)
        {
            Action<Message> done;
            if (!waiting.TryGetValue(tag, out done))
                return;
            waiting.Remove(tag);
            done(reply);
        }

        void Dispatch(Native.Kind kind, ulong tag, Message message)
        {
            switch (kind)
            {
                case Native.Kind.Reply: Answer(tag, message); break;
                case Native.Kind.Push: Pushed?.Invoke(message); break;
                case Native.Kind.Opened: Opened?.Invoke(); break;
                case Native.Kind.Interrupted: Interrupted?.Invoke(message); break;
                case Native.Kind.Back: Back?.Invoke(); break;
                case Native.Kind.LoggedOut: LoggedOut?.Invoke(message); break;
                case Native.Kind.Ended: Ended?.Invoke(message); break;
            }
        }

        static Message Copy(ref Native.Event from) => new Message
        {
            Status = from.status, Reason = CopyText(from.text), Name = CopyText(from.name), Opcode = from.opcode,
            Sender = from.sender, Body = CopyBytes(from.body, (int)from.size_bytes.ToUInt32()), IsJson = from.json != 0,
            Abandoned = from.abandoned != 0, KickReason = from.kick_reason,
        };

        static byte[] CopyBytes(IntPtr from, int size)
        {
            if (size == 0)
                return Array.Empty<byte>();
            var bytes = new byte[size];
            Marshal.Copy(from, bytes, 0, size);
            return bytes;
        }

        static string CopyText(IntPtr from)
        {
            int size = 0;
            while (Marshal.ReadByte(from, size) != 0)
                size++;
            return Encoding.UTF8.GetString(CopyBytes(from, size));
        }

        // Bytes that native code may read until this is disposed of. The address of null is zero.
        struct Pinned : IDisposable
        {
            GCHandle pin;

            public Pinned(byte[] bytes)
            {
                pin = GCHandle.Alloc(bytes, GCHandleType.Pinned);
            }

            public static Pinned Text(string text) =>
                new Pinned(text == null ? null : Encoding.UTF8.GetBytes(text + "\0"));

            public IntPtr Address => pin.Target == null ? IntPtr.Zero : pin.AddrOfPinnedObject();

            public void Dispose() => pin.Free();
        }
    }

    // tyr/client.h, under its own names. A C bool is a byte, so that no struct needs converting.
    static class Native
    {
        const string Library = "tyr-client";

        public enum Kind { Reply, Push, Opened, Interrupted, Back, LoggedOut, Ended }

        [StructLayout(LayoutKind.Sequential)]
        public struct FourWords { public ulong a, b, c, d; }

        [StructLayout(LayoutKind.Sequential)]
        public struct EightWords { public FourWords a, b; }

        [StructLayout(LayoutKind.Sequential)]
        public struct Desc
        {
            public IntPtr gateways;
            public uint build;
            public byte json, compression;
            public uint ping_ms, timeout_ms, give_up_ms, message_bytes;
            public IntPtr clock_ms, ca_file;
            public EightWords reserved;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Request
        {
            public IntPtr name;
            public ushort opcode;
            public byte json, login;
            public IntPtr body;
            public UIntPtr size_bytes;
            public ulong tag;
            public FourWords reserved;
        }

        [StructLayout(LayoutKind.Sequential)]
        public struct Event
        {
            public Kind kind;
            public Status status;
            public IntPtr text, name;
            public ushort opcode;
            public byte json;
            public uint sender;
            public IntPtr body;
            public UIntPtr size_bytes;
            public ulong tag;
            public byte abandoned;
            public int kick_reason;
            public FourWords reserved;
        }

        public sealed class Handle : SafeHandle
        {
            public Handle(IntPtr client) : base(IntPtr.Zero, true)
            {
                SetHandle(client);
            }

            public override bool IsInvalid => handle == IntPtr.Zero;

            protected override bool ReleaseHandle()
            {
                ty_client_destroy(handle);
                return true;
            }
        }

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern IntPtr ty_client_create(ref Desc desc);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        static extern void ty_client_destroy(IntPtr client);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern Status ty_client_send(Handle client, ref Request request);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern byte ty_client_poll(Handle client, out Event next);

        [DllImport(Library, CallingConvention = CallingConvention.Cdecl)]
        public static extern void ty_client_wait(Handle client, uint timeoutMs);
    }
}
