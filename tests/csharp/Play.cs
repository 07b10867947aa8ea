// The C# side of csharp_test.c. Its first argument names what to do, and an exception fails the test.
using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading.Tasks;
using Tyr;

static class Play
{
    const string Greeting = "Grüße, 世界 🎲";
    const int Buyers = 8, PurchasesEach = 25;

    static void Expect(object got, object wanted)
    {
        if (!Equals(got, wanted))
            throw new Exception($"got {got}, not {wanted}");
    }

    static void Describe()
    {
        foreach (Type type in new[] { typeof(Native.Desc), typeof(Native.Request), typeof(Native.Event) })
        {
            Console.WriteLine($"size {Marshal.SizeOf(type)}");
            foreach (var field in type.GetFields())
            {
                Type plain = field.FieldType.IsEnum ? Enum.GetUnderlyingType(field.FieldType) : field.FieldType;
                Console.WriteLine($"{field.Name} {Marshal.OffsetOf(type, field.Name)} {Marshal.SizeOf(plain)}");
            }
        }
        foreach (Type type in new[] { typeof(Native.Kind), typeof(Status) })
            foreach (object value in Enum.GetValues(type))
                Console.WriteLine($"{Regex.Replace($"{value}", "(?<=.)[A-Z]", "_$0").ToUpperInvariant()} {(int)value}");
    }

    // The game's loop.
    static void Run(Client client, Task game)
    {
        for (client.Poll(); !game.IsCompleted; client.Poll())
            client.Wait(16);
        game.GetAwaiter().GetResult();
    }

    // Unavailable means that nothing happened.
    static async Task<string> Call(Client client, string name, string json = "{}")
    {
        Message reply;
        do
            reply = await client.RequestJson(name, json);
        while (reply.Status == Status.Unavailable);
        Expect($"{reply.Name} {reply.Status} {reply.Reason}", $"{name} Ok ");
        return reply.Json;
    }

    static async Task Enter(Client client)
    {
        int opened = 0;
        string bag = "";
        client.Opened += () => opened++;
        client.Pushed += push => bag = push.Name == "bag.State" ? push.Json : bag;
        await Call(client, "account.Guest");
        await Call(client, "role.Enter", await Call(client, "role.Create", "{\"name\": \"Ann\"}"));
        string listed = await Call(client, "bag.List");
        Expect(bag, listed);
        Expect(opened, 1);
    }

    static async Task Echo(Client client)
    {
        string json = $"{{\"text\":\"{Greeting}\"}}";
        Expect(await Call(client, "echo.Echo", json), json);
        byte[] text = Encoding.UTF8.GetBytes(Greeting);
        byte[] body = new byte[] { 0x0A, (byte)text.Length }.Concat(text).ToArray();
        Message reply = await client.Request("echo.Echo", body);
        Expect(reply.Body.SequenceEqual(body), true);
        Expect(reply.Json, null);
        Expect((await client.Request("echo.Echo", null)).Status, Status.Ok);
        reply = await client.RequestJson(Greeting);
        Expect($"{reply.Status} {reply.Name}", $"Unimplemented {Greeting}");
        Expect((await client.Request("echo.Echo", new byte[17 << 20])).Status, Status.InvalidArgument);
    }

    static async Task Shop(Client client, Process gateway)
    {
        int bought = 0;
        string changes = "";
        client.Interrupted += why => changes += $"{why.Status} ";
        client.Back += () => changes += "Back";
        await Task.WhenAll(Enumerable.Range(0, Buyers).Select(async buyer =>
        {
            for (int i = 0; i < PurchasesEach; i++)
            {
                await Call(client, "shop.Buy", "{\"item\": 2, \"count\": 1}");
                if (++bought == Buyers * PurchasesEach / 4)
                    gateway.Kill();
            }
        }));
        Expect(changes, "Unavailable Back");
        Console.WriteLine($"{bought} bought: {await Call(client, "bag.List")}");
    }

    static void PlayThrough(string gateways, string caFile, Process gateway)
    {
        using (var client = new Client(gateways, new Options { Json = true, Compression = true, CaFile = caFile }))
        {
            Run(client, Enter(client));
            Run(client, Echo(client));
            Run(client, Shop(client, gateway));
            client.SendJson("role.Leave", done: reply => client.Dispose());
            Task<Message> late = client.RequestJson("role.List");
            Run(client, late);
            Expect(late.Result.Status, Status.OutcomeUnknown);
        }
    }

    static void End()
    {
        using (var client = new Client("nonsense://" + Greeting[2]))
        {
            Message end = null;
            client.Ended += why => end = why;
            Task<Message> request = client.RequestJson("account.Guest");
            Expect(request.IsCompleted, false);
            Run(client, request);
            Console.WriteLine($"{request.Result.Status} {request.Result.Abandoned} {end.Status} {end.Reason}");
        }
    }

    static void Main(string[] arguments)
    {
        Console.OutputEncoding = new UTF8Encoding(false);
        if (arguments[0] == "describe")
            Describe();
        else if (arguments[0] == "end")
            End();
        else
            PlayThrough(arguments[1], arguments[2], Process.GetProcessById(int.Parse(arguments[3])));
    }
}
